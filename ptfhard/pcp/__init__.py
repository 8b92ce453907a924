"""The PCP tests of BGS: parameters, draws, folding, scoring and decoding."""
