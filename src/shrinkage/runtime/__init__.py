"""What numerical code needs from the machine: threads, BLAS, the compiler, progress."""
