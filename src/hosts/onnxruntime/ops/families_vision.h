/* The lists for images and signals. */
FAMILY(block_operations)
FAMILY(channel_operations)
FAMILY(einsum_operations)
FAMILY(pool_operations)
FAMILY(ranking_operations)
FAMILY(resize_operations)
FAMILY(signal_operations)
