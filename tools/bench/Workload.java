import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Holds a heap, and measures how long its one working thread is kept from running.
 *
 * <p>Usage: Workload SHAPE OBJECTS. Answers "orders" with the number of Order objects, "used" with
 * the bytes in use, and "stall" with the longest stall since it was last asked, in nanoseconds.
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

    static final long TICK_NS = 1_000_000;

    static final List<Order[]> ORDERS = new ArrayList<>();
    static final AtomicLong LONGEST_STALL_NS = new AtomicLong();
    static volatile long lastTickNs = System.nanoTime();

    /** Orders with up to five lines and a short note: five objects each, on average. */
    static void small(long objects) {
        while (objects > 0) {
            Order[] batch = new Order[10_000];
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

    /** Deals orders, lines and notes out again at random, so that no reference leads nearby. */
    static void shuffle() {
        Random random = new Random(1);
        for (int b = 0; b < ORDERS.size(); b++) {
            Order[] batch = ORDERS.get(b);
            for (int i = 0; i < batch.length; i++) {
                Order order = batch[i];
                Order[] other = ORDERS.get(random.nextInt(ORDERS.size()));
                int j = random.nextInt(other.length);
                batch[i] = other[j];
                other[j] = order;

                Order peer = anyOrder(random);
                byte[] note = order.note;
                order.note = peer.note;
                peer.note = note;

                peer = anyOrder(random);
                Line first = order.first;
                order.first = peer.first;
                peer.first = first;

                // Swapping tails between two lists keeps every line in exactly one.
                for (Line line = order.first; line.next != null; line = line.next) {
                    peer = anyOrder(random);
                    if (peer != order && peer.first.next != null) {
                        Line next = line.next;
                        line.next = peer.first.next;
                        peer.first.next = next;
                    }
                }
            }
        }
    }

    static Order anyOrder(Random random) {
        Order[] batch = ORDERS.get(random.nextInt(ORDERS.size()));
        return batch[random.nextInt(batch.length)];
    }

    static void tick() {
        while (true) {
            LockSupport.parkNanos(TICK_NS);
            long now = System.nanoTime();
            LONGEST_STALL_NS.accumulateAndGet(now - lastTickNs - TICK_NS, Math::max);
            lastTickNs = now;
        }
    }

    static long answer(String question) {
        switch (question) {
        case "orders":
            return ORDERS.stream().mapToLong(batch -> batch.length).sum();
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
            small(objects);
            System.gc(); // later collections then leave the objects in this order
            shuffle();
            break;
        default:
            throw new IllegalArgumentException(arguments[0]);
        }
        System.gc();
        Thread ticker = new Thread(Workload::tick);
        ticker.setDaemon(true);
        ticker.start();
        System.out.println("ready");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String line; (line = in.readLine()) != null; ) {
            System.out.println(answer(line));
        }
    }
}
