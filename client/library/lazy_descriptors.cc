// Generated code registers its messages with protobuf when it is loaded, and protobuf ends a
// process in which that happens twice: in a game that links the static library and runs under the
// layer, say. So in the shared library the linker puts this in the place of that step. Protobuf
// then takes it when reflection first needs it, which for the layer is never.

extern "C" void SkipRegistration(void* runner,
                                 const void* table) asm("__wrap_" REGISTRATION_SYMBOL);

void SkipRegistration(void* /*runner*/, const void* /*table*/) {}
