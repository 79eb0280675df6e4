/* More lists. */
FAMILY(cell_operations)
FAMILY(random_operations)
FAMILY(sampling_operations)
FAMILY(scatter_operations)
FAMILY(selection_operations)
