// Generated code registers its messages with protobuf when it is loaded, and protobuf ends a
// process in which that happens twice: in a game that links the static library and runs under the
// layer, say. So in the shared library the linker's --wrap replaces the registration with these
// empty functions. Protobuf then registers the messages when reflection first needs them, which for
// the layer is never.

// Code from protoc 3.21 constructs an AddDescriptorsRunner.
extern "C" void SkipRunner(void* runner, const void* table) asm(
    "__wrap__ZN6google8protobuf8internal20AddDescriptorsRunnerC1EPKNS1_15DescriptorTableE");
void SkipRunner(void* /*runner*/, const void* /*table*/) {}

// Code from a current protoc calls AddDescriptors.
extern "C" void SkipAddDescriptors(const void* table) asm(
    "__wrap__ZN6google8protobuf8internal14AddDescriptorsEPKNS1_15DescriptorTableE");
void SkipAddDescriptors(const void* /*table*/) {}
