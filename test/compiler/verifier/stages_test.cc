// The stages that run in a compute wrapper. They need no more of a device than compute does.

#include "test/support/device_test.h"

namespace shadercache::testing {
namespace {

using StagesTest = DeviceTest;

constexpr uint32_t kModern = spirv::Version(1, 5);

TEST_F(StagesTest, TessellationControlSharesItsOutputsAcrossAPatch) {
  ExpectTellsApart("tesc", R"(
    layout(vertices = 3) out;
    layout(location = 0) in vec3 normal[];
    layout(location = 0) out vec3 doubled[];
    layout(location = 1) patch out vec3 centre;
    void main() {
      doubled[gl_InvocationID] = 2 * normal[gl_InvocationID];
      gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
      barrier();
      if (gl_InvocationID == 0) {
        centre = doubled[1] + doubled[2];
        gl_TessLevelOuter[2] = gl_PrimitiveID;
      }
    })",
                   {{"normal[gl_InvocationID]", "normal[0]"},
                    {"doubled[2]", "doubled[0]"},
                    {"Outer[2]", "Outer[1]"},
                    {"= gl_PrimitiveID", "= 1"}});
}

TEST_F(StagesTest, TessellationEvaluation) {
  ExpectTellsApart("tese", R"(
    layout(triangles) in;
    layout(location = 0) in vec3 normal[];
    layout(location = 1) patch in vec3 centre;
    void main() { gl_Position = gl_TessCoord.x * gl_in[1].gl_Position + vec4(normal[2] + centre, 0); })",
                   {{"Coord.x", "Coord.y"}, {"gl_in[1]", "gl_in[0]"}, {"+ centre", "- centre"}});
}

TEST_F(StagesTest, GeometrySeesEachVertexAndTheOrderOfCalls) {
  ExpectTellsApart("geom", R"(
    layout(triangles) in;
    layout(line_strip, max_vertices = 6) out;
    layout(location = 0) out float shade;
    void main() {
      for (int i = 0; i < 3; ++i) {
        gl_Position = gl_in[i].gl_Position;
        shade = i;
        EmitVertex(); EndPrimitive();
      }
    })",
                   {{"shade = i", "shade = i * i"},
                    {"i < 3", "i < 4"},
                    {"i < 3", "i < 2"},
                    {"EmitVertex(); EndPrimitive();", "EndPrimitive(); EmitVertex();"}});
}

TEST_F(StagesTest, TaskAndMesh) {
  const std::string common = R"(
    #extension GL_EXT_mesh_shader : require
    layout(local_size_x = 4) in;
    struct Work { vec4 corners[4]; };
    taskPayloadSharedEXT Work work;)";
  ExpectTellsApart("task", common + R"(
    void main() {
      work.corners[gl_LocalInvocationIndex] = vec4(gl_GlobalInvocationID.x);
      EmitMeshTasksEXT(2, 3, 1);
    })",
                   {{"2, 3", "3, 2"}, {"Global", "Local"}}, kModern);
  ExpectTellsApart(
      "mesh", common + R"(
    layout(triangles, max_vertices = 4, max_primitives = 2) out;
    void main() {
      uint i = gl_LocalInvocationIndex;
      SetMeshOutputsEXT(4, 2);
      gl_MeshVerticesEXT[i].gl_Position = work.corners[i];
      if (i < 2) gl_PrimitiveTriangleIndicesEXT[i] = uvec3(i, i + 1, i + 2);
      if (i < 2) gl_MeshPrimitivesEXT[i].gl_CullPrimitiveEXT = work.corners[i].w < 0;
    })",
      {{"(4, 2)", "(4, 1)"}, {"work.corners[i]", "work.corners[3 - i]"}, {"i + 2", "i + 3"}},
      kModern);
}

constexpr char kRays[] = "#extension GL_EXT_ray_tracing : require\n";

TEST_F(StagesTest, RayGenerationSeesWhatGoesOutAndComesBack) {
  ExpectTellsApart("rgen", kRays + std::string(R"(
    layout(binding = 0) uniform accelerationStructureEXT scene;
    layout(binding = 1, rgba32f) uniform image2D picture;
    layout(shaderRecordEXT) buffer Record { float reach; };
    layout(location = 0) rayPayloadEXT vec4 colour;
    layout(location = 1) callableDataEXT float gain;
    void main() {
      colour = vec4(0.5);
      traceRayEXT(scene, 0, 0xff, 0, 0, 1, vec3(gl_LaunchIDEXT), 0.1, vec3(0, 0, 1), reach, 0);
      gain = colour.a;
      executeCallableEXT(2, 1);
      imageStore(picture, ivec2(gl_LaunchIDEXT.xy), colour * gain / gl_LaunchSizeEXT.x);
    })"),
                   {{"0xff", "0x7f"},
                    {"vec4(0.5)", "vec4(0)"},
                    {", reach,", ", 9,"},
                    {"colour.a", "colour.b"},
                    {"EXT(2", "EXT(3"},
                    {"colour * gain", "colour * colour.a"},
                    {"SizeEXT.x", "SizeEXT.y"}},
                   kModern);
}

TEST_F(StagesTest, HitMissAndCallableShaders) {
  const std::string payload =
      kRays + std::string("layout(location = 0) rayPayloadInEXT vec3 colour;");
  ExpectTellsApart("rchit",
                   payload +
                       "hitAttributeEXT vec2 uv; void main() { colour += uv.x * "
                       "gl_ObjectToWorldEXT[1] * gl_HitTEXT; }",
                   {{"+=", "="}, {"uv.x", "uv.y"}, {"ObjectToWorld", "WorldToObject"}}, kModern);
  ExpectTellsApart(
      "rahit", payload + "void main() { if (colour.x < 0.5) ignoreIntersectionEXT; colour.y = 1; }",
      {{"ignoreIntersection", "terminateRay"}, {"0.5", "0.4"}}, kModern);
  ExpectTellsApart("rmiss", payload + "void main() { colour = gl_WorldRayDirectionEXT; }",
                   {{"Direction", "Origin"}}, kModern);
  ExpectTellsApart(
      "rcall",
      kRays + std::string("layout(location = 0) callableDataInEXT int n; void main() { n *= 3; }"),
      {{"3", "5"}}, kModern);
  ExpectTellsApart("rint", kRays + std::string(R"(
    hitAttributeEXT vec2 uv;
    void main() { uv = vec2(1, 2); if (!reportIntersectionEXT(gl_RayTminEXT, 7)) reportIntersectionEXT(4, 8); })"),
                   {{"1, 2", "2, 1"}, {"Tmin", "Tmax"}, {"(!", "("}}, kModern);
}

TEST_F(StagesTest, AHelperFunctionCanEndTheInvocation) {
  ExpectTellsApart("rahit", kRays + std::string(R"(
    layout(location = 0) rayPayloadInEXT vec3 colour;
    float Alpha(float x) { if (x < 0.5) ignoreIntersectionEXT; return 2 * x; }
    bool Passes() { return colour.x > 0.1 && Alpha(colour.x) > 1.5; }
    void main() { for (int i = 0; i < 2; ++i) colour.y += Passes() ? 1 : 3; })"),
                   {{"ignoreIntersection", "terminateRay"}, {"0.5", "0.4"}, {"1.5", "1.6"}},
                   kModern);
}

TEST_F(StagesTest, RayQueriesInAnyStage) {
  ExpectTellsApart("frag", R"(
    #extension GL_EXT_ray_query : require
    layout(binding = 0) uniform accelerationStructureEXT scene;
    layout(location = 0) in vec3 origin;
    layout(location = 0) out float distance;
    void main() {
      rayQueryEXT query;
      rayQueryInitializeEXT(query, scene, 0, 0xff, origin, 0.1, vec3(1), 9);
      while (rayQueryProceedEXT(query)) {
        if (rayQueryGetIntersectionPrimitiveIndexEXT(query, false) > 2) rayQueryConfirmIntersectionEXT(query);
      }
      distance = rayQueryGetIntersectionTEXT(query, true);
    })",
                   {{"0.1", "0.2"}, {"> 2", "> 3"}, {"query, true", "query, false"}}, kModern);
}

}  // namespace
}  // namespace shadercache::testing
