"""The Protobuf input beside CSV and tf.Example through tf.data."""
