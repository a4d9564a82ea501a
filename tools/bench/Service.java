import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;

/**
 * Serves made-up requests, each of which makes garbage and replaces an entry of a large cache.
 *
 * <p>Usage: Service THREADS ENTRIES PAUSE_MICROSECONDS. Answers any line with the requests served
 * since the last, and the 99th percentile of their times in nanoseconds.
 */
public final class Service {
    static final class Session {
        final String user;
        final long[] basket = new long[8];

        Session(String user) {
            this.user = user;
        }
    }

    static final int BUCKET_NS = 250;
    static final int BUCKETS = 400_000;

    static final class Worker extends Thread {
        final Session[] cache;
        final long pauseNs;
        volatile long[] times = new long[BUCKETS];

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
                long began = System.nanoTime();
                serve(random);
                times[(int) Math.min((System.nanoTime() - began) / BUCKET_NS, BUCKETS - 1)]++;
            }
        }
    }

    static String report(Worker[] workers) {
        long[] all = new long[BUCKETS];
        for (Worker worker : workers) {
            long[] times = worker.times;
            worker.times = new long[BUCKETS];
            Arrays.setAll(all, i -> all[i] + times[i]);
        }
        long requests = Arrays.stream(all).sum();
        int bucket = 0;
        for (long seen = all[0]; seen < requests * 0.99; seen += all[bucket]) {
            bucket++;
        }
        return requests + " " + (bucket + 1L) * BUCKET_NS;
    }

    public static void main(String[] arguments) throws Exception {
        Worker[] workers = new Worker[Integer.parseInt(arguments[0])];
        Arrays.setAll(workers, i -> new Worker(Integer.parseInt(arguments[1]) / workers.length,
                                               1000 * Long.parseLong(arguments[2])));
        Arrays.stream(workers).forEach(Thread::start);
        System.out.println("ready");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        while (in.readLine() != null) {
            System.out.println(report(workers));
        }
    }
}
