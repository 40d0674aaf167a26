/**
 * The server on Jetty: routes, access, and the limits on connections and memory. It imports {@code
 * protocol} and {@code batching}.
 */
@NullMarked
package dev.lockstep.serving.internal.http;

import org.jspecify.annotations.NullMarked;
