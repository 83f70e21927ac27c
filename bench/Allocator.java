// Runs Cassandra's token allocator as a joining node does. Each line of input is a cluster with three
// copies, as a list of nodes: RACK=TOKEN,TOKEN... for a member, and RACK+COUNT for one that joins.
// Each line of output has every joining node's tokens.
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.cassandra.config.DatabaseDescriptor;
import org.apache.cassandra.dht.Murmur3Partitioner;
import org.apache.cassandra.dht.Token;
import org.apache.cassandra.dht.tokenallocator.TokenAllocation;
import org.apache.cassandra.locator.InetAddressAndPort;
import org.apache.cassandra.locator.SimpleSnitch;
import org.apache.cassandra.locator.TokenMetadata;

public class Allocator extends SimpleSnitch {
    private final Map<InetAddressAndPort, String> racks = new HashMap<>();

    @Override
    public String getRack(InetAddressAndPort node) {
        return racks.get(node);
    }

    private String grow(String[] nodes) throws Exception {
        TokenMetadata ring = new TokenMetadata(this);
        StringBuilder chosen = new StringBuilder();
        for (int i = 0; i < nodes.length; i++) {
            String[] fields = nodes[i].split("[=+]");
            // The address is only a name here.
            InetAddressAndPort node =
                InetAddressAndPort.getByAddressOverrideDefaults(InetAddress.getLoopbackAddress(), i);
            racks.put(node, fields[0]);
            Collection<Token> tokens;
            if (nodes[i].contains("+")) {
                tokens = TokenAllocation.allocateTokens(ring, 3, node, Integer.parseInt(fields[1]));
                chosen.append(tokens.stream().map(Token::toString)
                                  .collect(Collectors.joining(",", " ", "")));
            } else {
                tokens = Arrays.stream(fields[1].split(","))
                             .map(Murmur3Partitioner.instance.getTokenFactory()::fromString).toList();
            }
            ring.updateNormalTokens(tokens, node);
        }
        return chosen.toString();
    }

    public static void main(String[] arguments) throws Exception {
        ((ch.qos.logback.classic.Logger) org.slf4j.LoggerFactory.getLogger("ROOT"))
            .setLevel(ch.qos.logback.classic.Level.OFF);
        Allocator snitch = new Allocator();
        DatabaseDescriptor.clientInitialization();
        DatabaseDescriptor.setPartitionerUnsafe(Murmur3Partitioner.instance);
        DatabaseDescriptor.setEndpointSnitch(snitch);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null;) {
            System.out.println(snitch.grow(line.split(" ")));
        }
    }
}
