#include "server/access/grant.h"

#include "test/support/checks.h"

namespace shadercache::testing {
namespace {

Grant GrantWith(std::initializer_list<Role> roles, std::vector<std::string> projects = {}) {
  Grant grant{.name = "ada", .projects = std::move(projects)};
  for (const Role role : roles) grant.roles.set(static_cast<size_t>(role));
  return grant;
}

std::vector<std::string> EffectiveRoles(const Grant& grant) {
  std::vector<std::string> names;
  for (size_t role = 0; role < kRoleNames.size(); ++role) {
    if (grant.Has(static_cast<Role>(role))) names.emplace_back(kRoleNames[role]);
  }
  return names;
}

TEST(GrantTest, CompileIncludesReadAndAdminIncludesEverything) {
  EXPECT_THAT(EffectiveRoles(GrantWith({})), ElementsAre());
  EXPECT_THAT(EffectiveRoles(GrantWith({Role::kRead})), ElementsAre("read"));
  EXPECT_THAT(EffectiveRoles(GrantWith({Role::kCompile})), ElementsAre("read", "compile"));
  EXPECT_THAT(EffectiveRoles(GrantWith({Role::kPublish})), ElementsAre("publish"));
  EXPECT_THAT(EffectiveRoles(GrantWith({Role::kAdmin})),
              ElementsAre("read", "compile", "publish", "admin"));
}

TEST(GrantTest, LesserRolesDoNotAddUpToAdmin) {
  const Grant grant = GrantWith({Role::kRead, Role::kCompile, Role::kPublish});
  EXPECT_THAT(grant.Require(Role::kPublish), IsOk());
  EXPECT_THAT(grant.Require(Role::kAdmin),
              FailsWith(absl::StatusCode::kPermissionDenied, "the role admin, which ada lacks"));
}

TEST(GrantTest, WithNoListOfProjectsItCoversAll) {
  const Grant grant = GrantWith({Role::kRead});
  EXPECT_THAT(grant.RequireProject("game"), IsOk());
  EXPECT_THAT(grant.RequireProject(""), IsOk());
  EXPECT_THAT(grant.RequireAllProjects(), IsOk());
}

TEST(GrantTest, AListOfProjectsLimitsEvenAnAdminToThoseExactNames) {
  const Grant grant = GrantWith({Role::kAdmin}, {"game", "tools"});
  EXPECT_THAT(grant.RequireProject("tools"), IsOk());
  for (const char* other : {"", "Game", "gam", "game2", "game "}) {
    EXPECT_THAT(grant.RequireProject(other),
                FailsWith(absl::StatusCode::kPermissionDenied, "these projects: game, tools"))
        << other;
  }
  EXPECT_THAT(grant.RequireAllProjects(),
              FailsWith(absl::StatusCode::kPermissionDenied, "every project"));
}

TEST(GrantTest, ARequestWithNoProjectGetsTheFirstOfTheGrant) {
  std::string project;
  EXPECT_THAT(GrantWith({}).Claim(project), IsOk());
  EXPECT_EQ(project, "");
  EXPECT_THAT(GrantWith({}, {"game", "tools"}).Claim(project), IsOk());
  EXPECT_EQ(project, "game");
}

TEST(GrantTest, ARequestForAnotherProjectIsRefusedRatherThanMoved) {
  std::string project = "secret";
  EXPECT_THAT(GrantWith({}, {"game"}).Claim(project), Not(IsOk()));
  EXPECT_EQ(project, "secret");
}

}  // namespace
}  // namespace shadercache::testing
