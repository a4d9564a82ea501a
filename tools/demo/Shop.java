import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/** A shop that keeps all its orders, and serves requests until its input closes. */
public final class Shop {
    static final class Customer {
        final String name;
        final List<Order> orders = new ArrayList<>();

        Customer(String name) {
            this.name = name;
        }
    }

    static final class Order {
        final String reference;
        final OrderLine[] lines;

        Order(int number) {
            reference = "order-" + number;
            lines = new OrderLine[1 + number % 5];
            for (int i = 0; i < lines.length; i++) {
                lines[i] = new OrderLine();
            }
        }
    }

    static final class OrderLine {
        long product, cents;
        int quantity;
    }

    static final Map<String, Customer> CUSTOMERS = new HashMap<>();
    static volatile byte[] response;

    public static void main(String[] arguments) throws Exception {
        for (int number = 0; number < 300_000; number++) {
            CUSTOMERS.computeIfAbsent("customer-" + number % 40_000, Customer::new)
                    .orders.add(new Order(number));
        }
        Thread requests = new Thread(() -> {
            while (true) {
                response = new byte[64 << 10];
                LockSupport.parkNanos(1_000_000);
            }
        });
        requests.setDaemon(true);
        requests.start();
        System.out.println("ready");
        while (System.in.read() >= 0) {
            // The end of the input is the signal to go.
        }
    }
}
