"""Times llgrad beside Enzyme on the programs in bench/programs."""
