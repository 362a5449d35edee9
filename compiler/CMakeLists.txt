find_package(PNG REQUIRED)
find_package(SPIRV-Headers CONFIG REQUIRED)
find_package(SPIRV-Tools CONFIG REQUIRED)
find_package(SPIRV-Tools-opt CONFIG REQUIRED)
find_package(VulkanHeaders CONFIG REQUIRED)
find_package(glslang CONFIG REQUIRED)
pkg_check_modules(directx REQUIRED IMPORTED_TARGET DirectX-Headers)
pkg_check_modules(vkd3d_shader REQUIRED IMPORTED_TARGET libvkd3d-shader)

shadercache_library(shadercache_spirv
  SOURCES spirv/builder.cc spirv/constants.cc spirv/control_flow.cc spirv/derived_handles.cc
          spirv/effects.cc spirv/index.cc spirv/interface_check.cc spirv/layout.cc spirv/legality.cc
          spirv/module.cc spirv/parse.cc spirv/reflect.cc spirv/resources.cc spirv/type_limits.cc spirv/uses.cc
  PUBLIC shadercache_messages SPIRV-Headers::SPIRV-Headers)

shadercache_library(shadercache_passes
  SOURCES passes/clamp_fetches.cc passes/drop_overwritten_outputs.cc passes/drop_unused_bindings.cc
          passes/fold_exact_constants.cc
          passes/guard_bindless.cc passes/hide_extensions.cc passes/hide_source_language.cc
          passes/hoist_samples.cc passes/mark_patch_levels.cc passes/merge_interlocks.cc
          passes/raise_version.cc passes/repair_phis.cc
          passes/shield_floats.cc passes/shield_plain_variables.cc passes/strip_local_layouts.cc
          passes/trim_capabilities.cc
  PUBLIC shadercache_spirv)

shadercache_library(shadercache_prover
  SOURCES prover/evaluate/arithmetic.cc prover/evaluate/calls.cc prover/evaluate/context.cc
          prover/evaluate/hazards.cc prover/evaluate/loops.cc prover/evaluate/memory.cc
          prover/evaluate/state.cc prover/evaluate/streams.cc prover/evaluate/values.cc
          prover/evaluate/walker.cc prover/module/opcodes.cc prover/module/pairing.cc
          prover/module/program.cc prover/module/routine.cc prover/prover.cc prover/refinement.cc
          prover/terms/aggregates.cc prover/terms/decisions.cc prover/terms/folding.cc
          prover/terms/graph.cc prover/terms/integers.cc prover/terms/operation.cc
          prover/terms/polynomials.cc prover/terms/precision.cc prover/terms/rewriting.cc
          prover/terms/types.cc
  PUBLIC shadercache_spirv)

shadercache_library(shadercache_toolchain
  SOURCES toolchain/linked_toolchain.cc toolchain/program_toolchain.cc toolchain/recipes.cc
          toolchain/toolchain.cc
  PUBLIC shadercache_messages shadercache_process)

shadercache_library(shadercache_library_toolchain
  SOURCES toolchain/library_toolchain.cc
  PUBLIC shadercache_toolchain SPIRV-Tools-opt
  PRIVATE SPIRV-Headers::SPIRV-Headers)

add_executable(shadercache-optimiser toolchain/optimiser_main.cc)
target_link_libraries(shadercache-optimiser PRIVATE
  shadercache_allocator shadercache_library_toolchain)

shadercache_library(shadercache_d3d
  SOURCES d3d/checksum.cc d3d/container.cc d3d/program_parts.cc d3d/reflect.cc d3d/register_map.cc
          d3d/resource_parts.cc d3d/wave_size.cc
  PUBLIC shadercache_messages
  PRIVATE OpenSSL::Crypto PkgConfig::directx)

# Current versions of glslang have the SPIR-V back end in the main library, and may omit its own.
shadercache_library(shadercache_glslang
  SOURCES source/debug_source.cc source/diagnostics.cc source/glslang.cc source/glslang_run.cc
          source/includer.cc source/invert_y.cc
          source/hlsl/arithmetic.cc source/hlsl/bindings.cc source/hlsl/compile.cc
          source/hlsl/expressions.cc source/hlsl/image_formats.cc source/hlsl/intrinsics.cc
          source/hlsl/locations.cc source/hlsl/macros.cc source/hlsl/operations.cc
          source/hlsl/outline.cc source/hlsl/packing.cc source/hlsl/rewrite.cc
          source/hlsl/side_effects.cc source/hlsl/tokens.cc source/hlsl/unsupported.cc
  PUBLIC shadercache_messages shadercache_source_bundle shadercache_spirv
  PRIVATE glslang::glslang $<TARGET_NAME_IF_EXISTS:glslang::SPIRV>
          glslang::glslang-default-resource-limits SPIRV-Tools-opt)
# Its header hides the HLSL settings otherwise.
target_compile_definitions(shadercache_glslang PRIVATE ENABLE_HLSL)
# It is built without the type information that this check needs.
target_compile_options(shadercache_glslang PRIVATE -fno-sanitize=vptr)

add_executable(shadercache-front-end
  d3d/vkd3d_call.cc d3d/vkd3d_root_signature.cc d3d/vkd3d_translate.cc front_end/main.cc)
target_link_libraries(shadercache-front-end PRIVATE
  shadercache_d3d shadercache_glslang shadercache_messages shadercache_process PkgConfig::directx PkgConfig::vkd3d_shader)
# The one that set-up builds, if it is there, comes before the system's, unless that is later.
if(vkd3d_shader_VERSION VERSION_LESS 1.15)
  set_target_properties(shadercache-front-end PROPERTIES BUILD_RPATH ${PROJECT_SOURCE_DIR}/.tools/vkd3d)
endif()

shadercache_library(shadercache_front_ends
  SOURCES front_end/front_ends.cc front_end/vkd3d_log.cc
  PUBLIC shadercache_messages shadercache_process shadercache_source_bundle)

# volk comes as a header with its source beside it.
find_path(VOLK_DIR volk.c PATH_SUFFIXES volk REQUIRED)
add_library(volk STATIC ${VOLK_DIR}/volk.c)
target_include_directories(volk SYSTEM PUBLIC ${VOLK_DIR})
target_link_libraries(volk PUBLIC Vulkan::Headers ${CMAKE_DL_LIBS})

shadercache_library(shadercache_verifier
  SOURCES verifier/device_runner.cc verifier/entry_point_check.cc verifier/smoke_test.cc
          verifier/verifier.cc
          verifier/gpu/descriptors.cc verifier/gpu/device.cc verifier/gpu/features.cc
          verifier/gpu/images.cc verifier/gpu/instance.cc verifier/gpu/locations.cc verifier/gpu/memory.cc
          verifier/gpu/operation_needs.cc
          verifier/gpu/partners.cc verifier/gpu/pipelines.cc verifier/gpu/ray_pipeline.cc
          verifier/gpu/rig.cc verifier/gpu/vulkan.cc
          verifier/instrument/cell_transfer.cc verifier/instrument/confine_accesses.cc
          verifier/instrument/define_undefined.cc verifier/instrument/emulate_residency.cc
          verifier/instrument/emulate_samples.cc verifier/instrument/harness.cc
          verifier/instrument/instrument.cc verifier/instrument/isolate.cc
          verifier/instrument/loop_budgets.cc verifier/instrument/perturb_arithmetic.cc
          verifier/instrument/privatize.cc verifier/instrument/rehost.cc
          verifier/instrument/replace_stage_calls.cc verifier/instrument/specialize.cc
          verifier/instrument/trace_derivatives.cc
          verifier/instrument/unwind_calls.cc verifier/instrument/wrap_entry_point.cc
          verifier/plan/data_flow.cc verifier/plan/descriptor_paths.cc verifier/plan/fields.cc
          verifier/plan/hints.cc verifier/plan/image_shapes.cc verifier/plan/plan.cc
          verifier/plan/sources.cc verifier/plan/stage_calls.cc verifier/plan/stage_variables.cc
          verifier/plan/state_layout.cc verifier/plan/steering.cc
          verifier/sampling/device_check.cc verifier/sampling/matrix.cc verifier/sampling/model.cc
          verifier/sampling/operands.cc verifier/sampling/shader.cc
          verifier/trials/campaign.cc verifier/trials/comparison.cc verifier/trials/evidence.cc
          verifier/trials/inputs.cc verifier/trials/investigation.cc verifier/trials/quads.cc
  PUBLIC shadercache_passes shadercache_toolchain
  PRIVATE volk PNG::PNG)

shadercache_library(shadercache_pipeline
  SOURCES pipeline/candidate.cc pipeline/compare.cc pipeline/compile.cc pipeline/container.cc
          pipeline/counterexample.cc
          pipeline/culprit_search.cc pipeline/deliberate_passes.cc pipeline/device_checks.cc
          pipeline/guards.cc
          pipeline/legalize.cc pipeline/prove.cc pipeline/reference.cc
          pipeline/repair.cc pipeline/reproduce.cc pipeline/rules.cc pipeline/run_passes.cc
          pipeline/self_test.cc pipeline/source.cc
  PUBLIC shadercache_d3d shadercache_front_ends shadercache_prover shadercache_verifier)

add_executable(shadercache-worker worker/main.cc worker/worker.cc)
target_link_libraries(shadercache-worker PRIVATE shadercache_pipeline shadercache_sandbox)
add_dependencies(shadercache-worker shadercache-front-end shadercache-optimiser)

shadercache_compile_alone(d3d/checksum.cc spirv/parse.cc)
