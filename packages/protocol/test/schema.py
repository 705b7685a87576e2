"""Prints one line for each method, message, field and enum value of tritonclient's schema."""

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from tritonclient.grpc import model_config_pb2, service_pb2


def type_of(field):
    return field.type_name or FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()


def print_enums(scope, enums):
    for enum in enums:
        for value in enum.value:
            print(f"{scope}.{enum.name}.{value.name} = {value.number}")


def print_message(scope, message):
    name = f"{scope}.{message.name}"
    print(name)
    print_enums(name, message.enum_type)
    maps = {f"{name}.{nested.name}": nested for nested in message.nested_type if nested.options.map_entry}
    for field in message.field:
        if field.type_name in maps:
            kind = "map " + " ".join(type_of(part) for part in maps[field.type_name].field)
        elif field.label == FieldDescriptorProto.LABEL_REPEATED:
            kind = f"repeated {type_of(field)}"
        elif field.HasField("oneof_index"):
            kind = f"oneof {message.oneof_decl[field.oneof_index].name} {type_of(field)}"
        else:
            kind = f"single {type_of(field)}"
        print(f"{name}.{field.name} = {field.number} {kind}")
    for nested in message.nested_type:
        if not nested.options.map_entry:
            print_message(name, nested)


for module in model_config_pb2, service_pb2:
    file = FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
    print_enums(f".{file.package}", file.enum_type)
    for top in file.message_type:
        print_message(f".{file.package}", top)
    for service in file.service:
        for method in service.method:
            takes = "stream " * method.client_streaming + method.input_type
            gives = "stream " * method.server_streaming + method.output_type
            print(f".{file.package}.{service.name}.{method.name}({takes}) {gives}")
