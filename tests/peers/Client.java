import com.datastax.driver.core.*;
import com.datastax.driver.core.policies.*;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.cassandra.tools.*;

// Makes every call to a Cassandra cluster, since a JVM for each would take seconds.
// A request is a line of JSON, [verb, target, arguments...], and so is its answer.
public class Client implements INodeProbeFactory {
    static final String JMX_HOST = "127.0.0.1";

    public static void main(String[] unused) throws Exception {
        var json = new ObjectMapper();
        var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        var answers = System.out;
        System.setOut(System.err); // for the libraries' logs
        for (String line; (line = requests.readLine()) != null;) {
            var words = List.of(json.readValue(line, String[].class));
            answers.write(json.writeValueAsBytes(
                answer(words.get(0), words.get(1), words.subList(2, words.size()))));
            answers.println();
        }
        System.exit(0);
    }

    static Object answer(String verb, String target, List<String> arguments) throws Exception {
        if (verb.equals("cql")) {
            return execute(target, arguments);
        }
        if (verb.equals("nodetool")) {
            return nodetool(target, arguments);
        }
        try (var node = new NodeProbe(JMX_HOST, Integer.parseInt(target))) {
            if (verb.equals("view")) {
                return Map.of("up", node.getLiveNodes(false).size(),
                              "down", node.getUnreachableNodes(false).size(),
                              "joining", node.getJoiningNodes(false).size(),
                              "tokens", node.getTokenToEndpointMap(false).size(),
                              "schema", node.getSchemaVersion());
            }
            var results = new ArrayList<Object>();
            String keyspace = arguments.get(0), table = arguments.get(1);
            for (String key : arguments.subList(2, arguments.size())) {
                // The calls behind the nodetool commands of these names.
                results.add(verb.equals("getendpoints")
                    ? node.getEndpoints(keyspace, table, key).stream()
                          .map(InetAddress::getHostAddress).toArray()
                    : node.getSSTables(keyspace, table, key, false));
            }
            return results;
        }
    }

    static String nodetool(String port, List<String> arguments) throws IOException {
        var command = new ArrayList<>(List.of("-h", JMX_HOST, "-p", port));
        command.addAll(arguments);
        var text = new ByteArrayOutputStream();
        var output = new Output(new PrintStream(text, true, StandardCharsets.UTF_8), System.err);
        if (new NodeTool(new Client(), output).execute(command.toArray(String[]::new)) != 0) {
            throw new IOException("nodetool failed: " + command + "\n" + text);
        }
        return text.toString(StandardCharsets.UTF_8);
    }

    static int execute(String address, List<String> statements) {
        String[] parts = address.split(":");
        var node = new InetSocketAddress(parts[0], Integer.parseInt(parts[1]));
        int patience = 300_000;
        try (var cluster = Cluster.builder().addContactPointsWithPorts(node).withoutMetrics()
                .withLoadBalancingPolicy(new WhiteListPolicy(new RoundRobinPolicy(), List.of(node)))
                .withQueryOptions(new QueryOptions().setMetadataEnabled(false)
                    .setConsistencyLevel(ConsistencyLevel.ALL))
                .withSocketOptions(new SocketOptions().setConnectTimeoutMillis(patience)
                    .setReadTimeoutMillis(patience))
                .withMaxSchemaAgreementWaitSeconds(1).build()) {
            statements.forEach(cluster.connect()::execute);
        }
        return statements.size();
    }

    public NodeProbe create(String host, int port) throws IOException {
        return new NodeProbe(host, port);
    }

    public NodeProbe create(String host, int port, String user, String password) throws IOException {
        return new NodeProbe(host, port, user, password);
    }
}
