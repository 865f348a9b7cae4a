import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** Runs a job once for each file named on standard input. One JVM serves them all, so it stays warm. */
final class Rounds {
    private Rounds() {}

    interface Job {
        /** Runs to the end of the events, and returns the seconds that it took. */
        double run(Path events) throws Exception;
    }

    /** Prints a line of JSON after each run, and ends the JVM, whose cluster threads would outlive main. */
    static void serve(Job job) {
        var names = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        try {
            for (String name; (name = names.readLine()) != null; ) {
                double seconds = job.run(Path.of(name).toAbsolutePath());
                System.out.printf(Locale.ROOT, "{\"seconds\":%.3f,\"peak_rss_mb\":%d}%n", seconds, peakRssMb());
            }
        } catch (Exception e) {
            e.printStackTrace();
            System.exit(1);
        }
        System.exit(0);
    }

    /** Linux's high-water mark of resident memory. */
    private static long peakRssMb() throws IOException {
        String line = Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(each -> each.startsWith("VmHWM:")).findFirst().orElseThrow();
        return Long.parseLong(line.replaceAll("\\D", "")) / 1024;
    }
}
