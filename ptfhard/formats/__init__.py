"""Files in and out. Each format has its own module, imported only when it is used."""
