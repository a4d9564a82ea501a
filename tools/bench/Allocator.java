import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.LongAdder;
import jdk.jfr.Recording;

/**
 * Computes and allocates without rest, and keeps some of the objects for a while.
 *
 * <p>Usage: Allocator THREADS STEPS, where STEPS is the arithmetic for each object. Answers "jfr on"
 * and "jfr off", and any other line with the bytes allocated and the CPU time in nanoseconds so far.
 */
public final class Allocator {
    static final int DEPTH = 40;
    static final LongAdder BYTES = new LongAdder();
    static final Object[] KEPT = new Object[1 << 18];
    static volatile long sum;

    static void work(int depth, SplittableRandom random, Object[] recent, int steps) {
        if (depth > 0) {
            work(depth - 1, random, recent, steps);
            return;
        }
        long bytes = 0, mixed = 1;
        for (int i = 0; i < 10_000; i++) {
            byte[] made = new byte[8 * random.nextInt(48)];
            for (int step = 0; step < steps; step++) {
                mixed = mixed * 6364136223846793005L + (mixed >>> 29);
            }
            (i % 1024 == 0 ? KEPT : recent)[random.nextInt(i % 1024 == 0 ? KEPT.length : recent.length)] = made;
            bytes += 16 + made.length;
        }
        sum = mixed;
        BYTES.add(bytes);
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < Integer.parseInt(arguments[0]); i++) {
            SplittableRandom random = new SplittableRandom(i);
            Thread.ofPlatform().daemon().start(() -> {
                for (Object[] recent = new Object[16]; ; ) {
                    work(DEPTH, random, recent, Integer.parseInt(arguments[1]));
                }
            });
        }
        var system = (com.sun.management.OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        Recording recording = null;
        System.out.println("ready");
        for (String line; (line = in.readLine()) != null; ) {
            if (line.equals("jfr on")) {
                // As JFR's own settings named "profile" have it.
                recording = new Recording();
                recording.enable("jdk.ObjectAllocationSample").with("throttle", "300/s").withStackTrace();
                recording.start();
            } else if (line.equals("jfr off")) {
                recording.close();
            }
            System.out.println(BYTES.sum() + " " + system.getProcessCpuTime());
        }
    }
}
