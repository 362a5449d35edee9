#include "base/win32.h"

// A thread that looks up a host name may outlive its client.
// NOLINTNEXTLINE(readability-identifier-naming,misc-use-internal-linkage)
extern "C" BOOL WINAPI DllMain(HINSTANCE /*self*/, DWORD reason, void* /*reserved*/) {
  if (reason == DLL_PROCESS_ATTACH) shadercache::PinThisModule();
  return TRUE;
}
