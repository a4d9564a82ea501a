import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;

/**
 * Serves made-up requests, each of which makes garbage and replaces an entry of a large cache.
 *
 * <p>Usage: Service THREADS ENTRIES PAUSE_MICROSECONDS. It ends when its input does.
 */
public final class Service {
    static final class Session {
        final String user;
        final long[] basket = new long[8];

        Session(String user) {
            this.user = user;
        }
    }

    static final class Worker extends Thread {
        final Session[] cache;
        final long pauseNs;

        Worker(int entries, long pauseNs) {
            this.pauseNs = pauseNs;
            cache = new Session[entries];
            Arrays.setAll(cache, i -> new Session("user" + i));
            setDaemon(true);
        }

        void serve(SplittableRandom random) {
            Map<String, Session> page = new HashMap<>();
            for (int i = 0; i < 500; i++) {
                Session session = cache[random.nextInt(cache.length)];
                page.put(session.user + i, session);
            }
            cache[random.nextInt(cache.length)] = new Session("user" + page.size());
        }

        @Override
        public void run() {
            for (SplittableRandom random = new SplittableRandom(1); ; LockSupport.parkNanos(pauseNs)) {
                serve(random);
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        Worker[] workers = new Worker[Integer.parseInt(arguments[0])];
        Arrays.setAll(workers, i -> new Worker(Integer.parseInt(arguments[1]) / workers.length,
                                               1000 * Long.parseLong(arguments[2])));
        Arrays.stream(workers).forEach(Thread::start);
        System.out.println("ready");
        while (System.in.read() >= 0) {}
    }
}
