"""The Protobuf messages. The build generates a module from each .proto file."""
