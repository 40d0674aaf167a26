package org.bytedeco.pytorch.global;

/** Loading it loads nothing beyond the CPU's libtorch. */
public final class torch_nccl extends torch {}
