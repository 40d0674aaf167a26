package org.bytedeco.openblas.global;

/** In the place of JavaCPP's OpenBLAS, since PyTorch comes with a BLAS and threads it by itself. */
public final class openblas_nolapack {
  public static void blas_set_num_threads(int threads) {}
}
