# Wheels are built for the oldest x86-64. A function that returns `wide` or `widest` is compiled for
# wider vectors too, and the processor picks one as the module loads. That needs glibc.
# `widest` may fuse a product with a sum, so its floats can differ in the last bit between machines.

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) \
        && (!defined(__clang__) || __clang_major__ >= 14)
    #define CLONES(...) __attribute__((target_clones(__VA_ARGS__, "default")))
    #else
    #define CLONES(...)
    #endif
    #define WIDE CLONES("avx2")
    #if __GNUC__ >= 12
    #define WIDEST CLONES("arch=x86-64-v4", "arch=x86-64-v3")
    #else
    #define WIDEST WIDE
    #endif
    """
    ctypedef void wide "WIDE void"
    ctypedef void widest "WIDEST void"
