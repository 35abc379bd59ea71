package rankloop.server.rates;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class HashIndexTest {
  @Test
  void aHashIsFoundWhereAListHasItAndItsNeighboursAreNot() throws Exception {
    var random = new Random(0);
    for (int size = 0; size < 300; size += 1 + size / 4) {
      // Some crowd the lowest bucket, which leaves others empty.
      List<Long> hashes = random.longs(size).map(hash -> hash % 3 == 0 ? hash >>> 20 : hash)
          .boxed().sorted(Long::compareUnsigned).toList();
      var bytes = ByteBuffer.allocate(Long.BYTES * size);
      hashes.forEach(bytes::putLong);
      long[] wanted = LongStream.concat(LongStream.of(0, -1, Long.MIN_VALUE, Long.MAX_VALUE),
          hashes.stream().flatMapToLong(hash -> LongStream.of(hash - 1, hash, hash + 1))).toArray();
      assertArrayEquals(LongStream.of(wanted).mapToInt(hashes::indexOf).toArray(),
          new HashIndex(bytes).placesOf(wanted));
    }
  }
}
