/**
 * The small program that stands for the launcher on each host. It is sent ahead of the class path,
 * so it may use only the JDK and the classes that {@code AgentJar} lists. Not API.
 */
@NullMarked
package dev.lockstep.launch.internal.agent;

import org.jspecify.annotations.NullMarked;
