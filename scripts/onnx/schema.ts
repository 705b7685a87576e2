// As much of ONNX's file format as it takes to write a graph. Only the field numbers are ONNX's.
import protobuf from 'protobufjs'

// proto2, as in ONNX, so that an attribute whose value is 0 is still written.
const SCHEMA = `
  syntax = "proto2";

  message Model {
    optional int64 irVersion = 1;
    optional Graph graph = 7;
    repeated OperatorSet operatorSets = 8;
  }
  message OperatorSet { optional int64 version = 2; }

  message Graph {
    repeated Node nodes = 1;
    optional string name = 2;
    repeated Tensor constants = 5;
    repeated Port inputs = 11;
    repeated Port outputs = 12;
  }

  message Node {
    repeated string inputs = 1;
    repeated string outputs = 2;
    optional string operator = 4;
    repeated Attribute attributes = 5;
  }

  message Attribute {
    enum Kind { FLOAT = 1; INT = 2; STRING = 3; TENSOR = 4; GRAPH = 5; FLOATS = 6; INTS = 7; STRINGS = 8; }
    optional string name = 1;
    optional float floatValue = 2;
    optional int64 intValue = 3;
    optional string stringValue = 4;
    optional Tensor tensor = 5;
    optional Graph graph = 6;
    repeated float floats = 7;
    repeated int64 ints = 8;
    repeated string strings = 9;
    optional Kind kind = 20;
  }

  message Tensor {
    repeated int64 shape = 1;
    optional int32 elementType = 2;
    repeated string strings = 6;
    optional string name = 8;
    optional bytes raw = 9;
    repeated Entry externalData = 13;
    optional bool isExternal = 14;
  }

  message Entry { optional string key = 1; optional string value = 2; }
  message Port { optional string name = 1; optional Type type = 2; }
  message Type { optional TensorType tensor = 1; }
  message TensorType { optional int32 elementType = 1; optional Shape shape = 2; }
  message Shape { repeated Axis axes = 1; }
  message Axis { optional int64 size = 1; }
`

const Model = protobuf.parse(SCHEMA).root.lookupType('Model')

export function encodeModel(model: object): Uint8Array {
  return Model.encode(Model.fromObject(model)).finish()
}
