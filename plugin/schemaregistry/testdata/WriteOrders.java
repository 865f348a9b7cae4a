import com.google.protobuf.ByteString;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.DescriptorProtos.FileDescriptorSet;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.TextFormat;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.apache.avro.Conversions;
import org.apache.avro.Schema;
import org.apache.avro.data.TimeConversions;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecordBuilder;
import org.apache.avro.io.EncoderFactory;

/**
 * Prints each order, given as CUSTOMER,AMOUNT,TIME, in Avro and then in Protobuf, as lines of hex.
 * Standard input has the descriptors of order.proto, after those that it imports.
 */
public final class WriteOrders {
    public static void main(String[] orders) throws Exception {
        Schema.Parser parser = new Schema.Parser();
        parser.parse(new File("customer.avsc"));
        Schema schema = parser.parse(new File("order.avsc"));

        List<FileDescriptor> files = new ArrayList<>();
        for (FileDescriptorProto file : FileDescriptorSet.parseFrom(System.in).getFileList()) {
            files.add(FileDescriptor.buildFrom(file, files.toArray(new FileDescriptor[0])));
        }
        Descriptor message = files.get(files.size() - 1).findMessageTypeByName("Order");

        for (String text : orders) {
            String[] cells = text.split(",");
            Order order = new Order(Long.parseLong(cells[0]), new BigDecimal(cells[1]), Instant.parse(cells[2]));
            System.out.println(HexFormat.of().formatHex(order.toAvro(schema)));
            System.out.println(HexFormat.of().formatHex(order.toProtobuf(message)));
        }
    }

    private record Order(long customer, BigDecimal amount, Instant time) {
        byte[] toAvro(Schema schema) throws Exception {
            GenericData data = new GenericData();
            data.addLogicalTypeConversion(new Conversions.DecimalConversion());
            data.addLogicalTypeConversion(new TimeConversions.TimestampMicrosConversion());
            GenericData.Record order = new GenericRecordBuilder(schema)
                    .set("customer", new GenericRecordBuilder(schema.getField("customer").schema()).set("id", customer).build())
                    .set("amount", amount)
                    .set("ts", time)
                    .build();
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            new GenericDatumWriter<>(schema, data).write(order, EncoderFactory.get().directBinaryEncoder(bytes, null));
            return bytes.toByteArray();
        }

        byte[] toProtobuf(Descriptor message) throws Exception {
            DynamicMessage.Builder order = DynamicMessage.newBuilder(message);
            TextFormat.merge(String.format("customer {id: %d} amount {value: \"%s\" scale: %d} ts {seconds: %d nanos: %d}",
                    customer, TextFormat.escapeBytes(ByteString.copyFrom(amount.unscaledValue().toByteArray())), amount.scale(),
                    time.getEpochSecond(), time.getNano()), order);
            return order.build().toByteArray();
        }
    }
}
