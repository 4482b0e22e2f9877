import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URL;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.concurrent.Executors;

/** Appends each posted entry to a journal, and confirms it with a named peer. */
public class Ledger {
    static void post(HttpExchange exchange) throws IOException {
        try (var journal = FileChannel.open(Path.of("/var/lib/ledger/journal"), CREATE, APPEND)) {
            journal.write(ByteBuffer.wrap(exchange.getRequestBody().readAllBytes()));
            journal.force(true);
        }
        byte[] reply = new URL("http://bank.shop.test:8080/confirm").openStream().readAllBytes();
        exchange.sendResponseHeaders(200, reply.length);
        exchange.getResponseBody().write(reply);
        exchange.close();
    }

    public static void main(String[] arguments) throws IOException {
        var server = HttpServer.create(new InetSocketAddress(8081), 0);
        server.setExecutor(Executors.newFixedThreadPool(2));
        server.createContext("/entries", Ledger::post);
        server.start();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            server.stop(0);
            Runtime.getRuntime().halt(0);
        }));
    }
}
