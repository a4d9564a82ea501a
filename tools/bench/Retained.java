import java.io.File;
import org.graalvm.visualvm.lib.jfluid.heap.HeapFactory;
import org.graalvm.visualvm.lib.jfluid.heap.Instance;

/** Has VisualVM's library compute the retained sizes of a dump, and prints the largest. */
public final class Retained {
    public static void main(String[] arguments) throws Exception {
        for (Instance object : HeapFactory.createHeap(new File(arguments[0])).getBiggestObjectsByRetainedSize(5)) {
            System.out.println(object.getRetainedSize() + " " + object.getJavaClass().getName());
        }
    }
}
