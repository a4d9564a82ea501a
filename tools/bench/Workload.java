import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedReader;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.invoke.MethodHandles;
import java.lang.management.ManagementFactory;
import java.net.URI;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import javax.management.MBeanServer;
import javax.management.ObjectName;

/**
 * Holds a heap, and measures how long its one working thread is kept from running.
 *
 * <p>Usage: Workload SHAPE OBJECTS. Answers "orders" with the number of Order objects, "used" with
 * the bytes in use, and "stall" with the longest stall since it was last asked, in nanoseconds.
 * After "allocate" it makes 200 KB of garbage at each tick. "collect" runs a full collection.
 */
public final class Workload {
    static final class Order {
        Line first;
        byte[] note;
        long number;
    }

    static final class Line {
        Line next;
        int quantity;
    }

    public static class Kind implements Cloneable {
        long value;

        @Override
        public Object clone() throws CloneNotSupportedException {
            return super.clone();
        }
    }

    public static final class Kind00000 extends Kind {}

    static final int BATCH = 10_000;
    static final long TICK_NS = 1_000_000;

    static final List<Order[]> ORDERS = new ArrayList<>();
    static final AtomicLong LONGEST_STALL_NS = new AtomicLong();
    static final List<Object> KEPT = new ArrayList<>();
    static volatile int garbageKbPerTick;
    static volatile Object sink;
    static volatile long lastTickNs = System.nanoTime();

    /** Orders with up to five lines and a short note: five objects each, on average. */
    static void small(long objects) {
        while (objects > 0) {
            Order[] batch = new Order[BATCH];
            for (int i = 0; i < batch.length; i++) {
                Order order = batch[i] = new Order();
                order.note = new byte[i % 23];
                for (int lines = i % 5; lines >= 0; lines--) {
                    Line line = new Line();
                    line.next = order.first;
                    order.first = line;
                }
            }
            ORDERS.add(batch);
            objects -= 5 * batch.length;
        }
    }

    static int[] permutation(int length, SplittableRandom random) {
        int[] places = new int[length];
        for (int i = 0; i < length; i++) {
            int other = random.nextInt(i + 1);
            places[i] = places[other];
            places[other] = i;
        }
        return places;
    }

    /**
     * The same objects, linked at random. References are stored in address order, which spares the
     * collector's write barrier most of its work.
     */
    static void shuffled(long objects) {
        SplittableRandom random = new SplittableRandom(1);
        Order[] orders = new Order[(int) (objects / 5 / BATCH * BATCH)];
        byte[][] notes = new byte[orders.length][];
        Line[] lines = new Line[3 * orders.length];
        Arrays.setAll(orders, i -> new Order());
        Arrays.setAll(notes, i -> new byte[i % 23]);
        Arrays.setAll(lines, i -> new Line());

        int[] dealt = permutation(lines.length, random), next = new int[lines.length];
        int[] places = permutation(orders.length, random);
        for (int i = 0, at = 0; i < orders.length; i++) {
            orders[i].note = notes[places[i]];
            orders[i].first = lines[dealt[at]];
            for (int left = i % 5; left >= 0; left--, at++) {
                next[dealt[at]] = left == 0 ? -1 : dealt[at + 1];
            }
        }
        for (int i = 0; i < lines.length; i++) {
            lines[i].next = next[i] < 0 ? null : lines[next[i]];
        }
        int[] ranks = permutation(orders.length, random);
        for (int at = 0; at < orders.length; at += BATCH) {
            int first = at;
            Order[] batch = new Order[BATCH];
            Arrays.setAll(batch, i -> orders[ranks[first + i]]);
            ORDERS.add(batch);
        }
    }

    /** Every entry has several references to it, from other entries of its map. */
    static void maps(long objects) {
        SplittableRandom random = new SplittableRandom(1);
        for (int i = 0; i < 100; i++) {
            Map<Long, Line> map = i % 2 == 0 ? new LinkedHashMap<>() : new TreeMap<>();
            while (map.size() < objects / 3 / 100) {
                map.put(random.nextLong(), new Line());
            }
            KEPT.add(map);
        }
    }

    /** Of 16 KB to 2 MB, with as many bytes as that many small objects have. */
    static void arrays(long objects) {
        for (long bytes = objects * 28; bytes > 0; ) {
            byte[] array = new byte[16_000 << KEPT.size() % 8];
            Arrays.fill(array, (byte) 1);
            KEPT.add(array);
            bytes -= array.length;
        }
    }

    /** Copies of one class under other names, with a hundred objects each, dealt out in turn. */
    static void classes(int count) throws Exception {
        String name = Kind00000.class.getName();
        String original = new String(
            Workload.class.getResourceAsStream(name + ".class").readAllBytes(), ISO_8859_1);
        List<Kind> kinds = new ArrayList<>();
        for (int i = 1; i <= count; i++) {
            byte[] copy = original.replace(name, String.format("Workload$Kind%05d", i))
                              .getBytes(ISO_8859_1);
            kinds.add((Kind) MethodHandles.lookup().defineClass(copy).getConstructor().newInstance());
        }
        for (int round = 0; round < 100; round++) {
            for (Kind kind : kinds) {
                KEPT.add(kind.clone());
            }
        }
    }

    /** Starts the Tomcat in catalina.home. Each visitor leaves a session behind. */
    static void tomcat(int visitors) throws Exception {
        Class<?> type = Class.forName("org.apache.catalina.startup.Bootstrap");
        type.getMethod("start").invoke(type.getConstructor().newInstance());
        MBeanServer beans = ManagementFactory.getPlatformMBeanServer();
        Object port = beans.getAttribute(
            beans.queryNames(new ObjectName("Catalina:type=Connector,*"), null).iterator().next(),
            "localPort");
        for (int i = 0; i < visitors; i++) {
            try (InputStream page = URI.create("http://127.0.0.1:" + port + "/cart.jsp").toURL()
                                        .openStream()) {
                page.readAllBytes();
            }
        }
    }

    /** Starts the Trino on the class path. Its tables come from outside. */
    static void trino() throws Exception {
        PrintStream out = System.out;
        Class.forName("io.trino.server.TrinoServer").getMethod("main", String[].class)
            .invoke(null, (Object) new String[0]);
        System.setOut(out); // Trino has sent it to its log
    }

    static void tick() {
        while (true) {
            LockSupport.parkNanos(TICK_NS);
            for (int i = 0; i < garbageKbPerTick; i++) {
                sink = new byte[1000];
            }
            long now = System.nanoTime();
            LONGEST_STALL_NS.accumulateAndGet(now - lastTickNs - TICK_NS, Math::max);
            lastTickNs = now;
        }
    }

    static void parkBelow(int depth) {
        while (depth == 0) {
            LockSupport.park();
        }
        parkBelow(depth - 1);
    }

    /** Each waits about as deep down as a request does in a server. */
    static void threads(long count) {
        for (int i = 0; i < count; i++) {
            Thread thread = new Thread(() -> parkBelow(60));
            thread.setDaemon(true);
            thread.start();
        }
    }

    static long answer(String question) {
        switch (question) {
        case "orders":
            return ORDERS.stream().mapToLong(batch -> batch.length).sum();
        case "allocate":
            return garbageKbPerTick = 200;
        case "collect":
            System.gc();
            return 0;
        case "used":
            return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
        case "stall":
            // A stall that has only just ended is not on record before the next tick.
            for (long asked = System.nanoTime(); lastTickNs - asked < 0; ) {
                LockSupport.parkNanos(TICK_NS);
            }
            return LONGEST_STALL_NS.getAndSet(0);
        default:
            throw new IllegalArgumentException(question);
        }
    }

    public static void main(String[] arguments) throws Exception {
        long objects = Long.parseLong(arguments[1]);
        switch (arguments[0]) {
        case "small":
            small(objects);
            break;
        case "shuffled":
            shuffled(objects);
            break;
        case "maps":
            maps(objects);
            break;
        case "arrays":
            arrays(objects);
            break;
        case "classes":
            classes((int) (objects / 100));
            break;
        case "tomcat":
            tomcat(20_000);
            break;
        case "threads":
            threads(objects);
            break;
        case "trino":
            trino();
            break;
        default:
            throw new IllegalArgumentException(arguments[0]);
        }
        small(1); // whatever the shape, a histogram can be checked by its orders
        System.gc();
        Thread ticker = new Thread(Workload::tick);
        ticker.setDaemon(true);
        ticker.start();
        System.out.println("ready");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String line; (line = in.readLine()) != null; ) {
            System.out.println(answer(line));
        }
        Runtime.getRuntime().halt(0); // a server's threads would go on
    }
}
