#pragma once

#include "compiler/spirv/index.h"
#include "compiler/verifier/instrument/harness.h"

namespace shadercache::verifier {

/// Writes code that copies a variable to or from cells, laid out as `CellFields` says. Long arrays
/// take a loop, so `code` must be that of a generated function, which may gain blocks.
class CellTransfer {
 public:
  CellTransfer(const spirv::Index& index, Harness& harness, spirv::Emitter& code)
      : index_(index), harness_(harness), builder_(harness.builder()), code_(code) {}

  /// A pointer to something of `type`.
  struct Place {
    spirv::Id pointer;
    spirv::Id type;
    spv::StorageClass storage;
  };

  /// `cell` is the id of the first cell's number.
  void Fill(const Place& place, spirv::Id cell) { Walk(place, cell, true); }
  void Capture(const Place& place, spirv::Id cell) { Walk(place, cell, false); }
  /// For values that fill one cell. `FromCell` takes a cell's contents.
  void CaptureValue(spirv::Id value, spirv::Id type, spirv::Id cell) {
    harness_.StoreCell(code_, cell, ToCell(value, type));
  }
  spirv::Id FromCell(spirv::Id cell, spirv::Id type);

 private:
  void Walk(const Place& place, spirv::Id cell, bool filling);
  void WalkInLoop(const Place& place, spirv::Id cell, bool filling);
  Place Part(const Place& place, spirv::Id position, spirv::Id type);

  spirv::Id ToCell(spirv::Id value, spirv::Id type);
  spirv::Id WithWords(spirv::Id component, uint32_t count);
  uint32_t WordsIn(spirv::Id type) const;

  const spirv::Index& index_;
  Harness& harness_;
  spirv::Builder& builder_;
  spirv::Emitter& code_;
};

}  // namespace shadercache::verifier
