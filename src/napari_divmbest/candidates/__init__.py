"""From evidence to energies, and solving, ranking and comparing their labelings."""
