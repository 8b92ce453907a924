"""Learners: how they plug in, the attacks and baselines, the runner and its reports."""
