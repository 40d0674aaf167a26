package dev.lockstep.serving.internal.http;

import java.net.InetSocketAddress;
import java.nio.file.Path;

/**
 * What to serve, where, and to whom.
 *
 * @param name the model's, in the paths of the Open Inference Protocol
 * @param trusted whether a model may run code from the folder
 * @param address whose port is 0 for any that is free
 * @param threads that run the model
 */
public record ServerSettings(
    Path folder,
    String name,
    boolean trusted,
    InetSocketAddress address,
    AccessPolicy access,
    int threads,
    ServerLimits limits) {}
