package dev.lockstep.serving.internal.http;

import dev.lockstep.internal.Token;
import dev.lockstep.serving.internal.batching.Refusal;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.regex.Pattern;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.server.Request;

/** Who may call more than the health checks. */
public interface AccessPolicy {
  AccessPolicy ANYONE = request -> {};

  /** Throws a {@link Refusal} for a request that is not allowed. */
  void check(Request request);

  static AccessPolicy bearerOf(Token token) {
    String scheme = "Bearer ";
    byte[] secret = token.secret().getBytes(StandardCharsets.UTF_8);
    return request -> {
      String given = String.valueOf(request.getHeaders().get(HttpHeader.AUTHORIZATION));
      // Its time depends only on the length of the first array.
      if (!given.regionMatches(true, 0, scheme, 0, scheme.length())
          || !MessageDigest.isEqual(
              given.substring(scheme.length()).strip().getBytes(StandardCharsets.UTF_8), secret)) {
        throw new Refusal(
            HttpStatus.UNAUTHORIZED_401,
            "this server needs its token, as Authorization: Bearer TOKEN");
      }
    };
  }

  /**
   * For loopback, which the web pages in a browser on this host can reach as well. Their posts have
   * an Origin, and one that has pointed its own name at loopback still sends that name.
   *
   * @param host the name that the server was told to listen on
   */
  static AccessPolicy localPrograms(String host) {
    Pattern local =
        Pattern.compile("(?i)localhost\\.?|[0-9.]+|\\[[0-9a-f:.]+]|" + Pattern.quote(host));
    return request -> {
      String named = request.getHttpURI().getHost();
      if (request.getHeaders().contains(HttpHeader.ORIGIN)
          || (named != null && !local.matcher(named).matches())) {
        throw new Refusal(
            HttpStatus.FORBIDDEN_403,
            "with no token, this server answers no web page, and no Host but localhost or an address."
                + " Start it with --token-file, or with --no-token.");
      }
    };
  }
}
