/* A row of floats as blocks of 32 signed bytes with a scale, for the primitives' dots of bytes. */

#define BYTE_BLOCK 32

/* The two halves, and then the bits of the scale and each half's sum. */
enum {
    BLOCK_FACTS = 2,
    BLOCK_VECTORS
};
