import java.nio.file.Files;
import java.nio.file.Path;

import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.util.FileUtils;

/** Times a script's last SELECT, written as JSON lines into a new folder. Planning is left out. */
public final class SqlBench {
    public static void main(String[] args) throws Exception {
        String script = Files.readString(Path.of(args[0]));
        Rounds.serve(events -> run(script.replace("'events.jsonl'", "'" + events + "'"), Path.of(args[1]), args[2]));
    }

    private static double run(String script, Path results, String parallelism) throws Exception {
        FileUtils.deleteDirectory(results.toFile());
        Configuration conf = LocalFlink.configuration();
        conf.setString("parallelism.default", parallelism);
        conf.setString("table.local-time-zone", "UTC");
        conf.setString("pipeline.object-reuse", "true");
        conf.setString("taskmanager.memory.managed.size", "256 mb");
        TableEnvironment tables = TableEnvironment.create(conf);

        String[] statements = script.strip().split("(?m);$");
        for (int i = 0; i < statements.length - 1; i++) {
            tables.executeSql(statements[i]);
        }
        TableResult job = tables.sqlQuery(statements[statements.length - 1]).executeInsert(
                TableDescriptor.forConnector("filesystem").option("path", results.toString()).format("json").build());
        return job.getJobClient().orElseThrow().getJobExecutionResult().get().getNetRuntime() / 1e3;
    }
}
