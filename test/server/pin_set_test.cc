#include "server/state/pin_set.h"

#include <random>

#include "test/support/checks.h"
#include "test/support/files.h"
#include "test/support/keys.h"

namespace shadercache::testing {
namespace {

class PinSetTest : public ::testing::Test {
 protected:
  PinSetTest() { Reopen(); }

  void Reopen() {
    pins_.reset();
    outbox_.emplace(journal_.emplace(folder_.path(), [](const std::string&) {}));
    outbox_->SetListener([] {});
    pins_.emplace(*journal_, *outbox_);
  }

  void Pin(const std::string& project, const std::string& name, const std::vector<size_t>& keys,
           const std::vector<size_t>& supporting = {}, Origin origin = Origin::kThisDaemon) {
    internal::PinnedKeys pinned;
    pinned.set_project(project);
    pinned.set_name(name);
    for (const size_t key : keys) pinned.add_keys(KeyOf(key).bytes());
    for (const size_t key : supporting) pinned.add_supporting_keys(KeyOf(key).bytes());
    ASSERT_THAT(pins_->Add(pinned, origin), IsOk());
  }

  std::vector<std::string> Listed() const {
    std::vector<std::string> lines;
    for (const v1::Pin& pin : pins_->List())
      lines.push_back(absl::StrCat(pin.project(), "/", pin.name(), ": ", pin.shaders()));
    return lines;
  }

  // Takes them out of the outbox.
  std::vector<internal::Directive> Announced() {
    std::vector<internal::Directive> directives;
    while (const auto item = outbox_->Oldest()) {
      directives.emplace_back().ParseFromString(item->directive);
      EXPECT_THAT(outbox_->Remove(*item), IsOk());
    }
    return directives;
  }

  TempDir folder_;
  std::optional<Journal> journal_;
  std::optional<Outbox> outbox_;
  std::optional<PinSet> pins_;
};

TEST_F(PinSetTest, APinCountsEachShaderOnceAndHoldsItsSupportingKeysToo) {
  Pin("game", "1.0", {1, 2, 2}, {2, 10});
  Pin("game", "1.0", {2, 3});
  Reopen();
  EXPECT_THAT(Listed(), ElementsAre("game/1.0: 3"));
  EXPECT_TRUE(pins_->Contains(KeyOf(10)));
  EXPECT_FALSE(pins_->Contains(KeyOf(4)));
  EXPECT_THAT(pins_->KeysOf(pins_->List()[0]), ElementsAre(KeyOf(1), KeyOf(2), KeyOf(3)));
}

TEST_F(PinSetTest, PinsAreListedByProjectAndNameWhateverTheirCharacters) {
  Pin("b", "x", {1});
  Pin("a/b", "c", {1});
  Pin("a", "b/c", {1});
  Pin("", "z", {1});
  EXPECT_THAT(Listed(), ElementsAre("/z: 1", "a/b/c: 1", "a/b/c: 1", "b/x: 1"));
  EXPECT_EQ(pins_->PinsOn(KeyOf(1)).size(), 4);
}

TEST_F(PinSetTest, AKeyIsHeldUntilItsLastPinGoes) {
  Pin("game", "1.0", {1, 2}, {10});
  Pin("game", "1.1", {2});
  EXPECT_EQ(pins_->Remove("game", "1.0", Origin::kThisDaemon).value().shaders(), 2);
  EXPECT_FALSE(pins_->Contains(KeyOf(1)));
  EXPECT_FALSE(pins_->Contains(KeyOf(10)));
  EXPECT_THAT(pins_->PinsOn(KeyOf(2)), ElementsAre(PinId::Of("game", "1.1")));
  EXPECT_THAT(pins_->Remove("game", "1.0", Origin::kThisDaemon),
              FailsWith(absl::StatusCode::kNotFound, "pin --list"));
  EXPECT_THAT(pins_->Remove("other", "1.1", Origin::kThisDaemon),
              FailsWith(absl::StatusCode::kNotFound, ""));
}

TEST_F(PinSetTest, OnlyThisDaemonsOwnChangesAreAnnouncedAndOnlyWhatIsNew) {
  Pin("game", "1.0", {1}, {}, Origin::kFleet);
  Pin("game", "1.0", {1});
  EXPECT_THAT(Announced(), ::testing::IsEmpty());

  Pin("game", "1.0", {1, 2}, {10});
  ASSERT_THAT(pins_->Remove("game", "1.0", Origin::kThisDaemon), IsOk());
  Reopen();
  const std::vector<internal::Directive> directives = Announced();
  ASSERT_EQ(directives.size(), 2);
  EXPECT_THAT(AllKeysOf(directives[0].pin()), ElementsAre(KeyOf(2), KeyOf(10)));
  EXPECT_EQ(directives[0].pin().name(), "1.0");
  EXPECT_EQ(directives[1].unpin().project(), "game");
}

TEST_F(PinSetTest, DirectivesKeepTheirOrderAcrossARestart) {
  Pin("game", "first", {1});
  Reopen();
  Pin("game", "second", {1});
  const std::vector<internal::Directive> directives = Announced();
  ASSERT_EQ(directives.size(), 2);
  EXPECT_EQ(directives[0].pin().name(), "first");
}

TEST_F(PinSetTest, ADaemonThatWorksAloneAnnouncesNothingUntilItJoins) {
  outbox_->SetListener(nullptr);
  Pin("game", "1.0", {1});
  Pin("game", "1.0", {2});
  EXPECT_THAT(Announced(), ::testing::IsEmpty());
  outbox_->SetListener([] {});
  ASSERT_THAT(pins_->AnnounceAll(), IsOk());
  EXPECT_EQ(Announced().size(), 2);
}

TEST_F(PinSetTest, RowsFromAMigrationReadBackWhole) {
  std::vector<Digest> keys(2500);
  for (size_t i = 0; i < keys.size(); ++i) keys[i] = KeyOf(i);
  v1::Pin pin;
  pin.set_name("1.0");
  ASSERT_THAT(journal_->Write(PinSet::RowsOf(pin, keys)), IsOk());
  Reopen();
  EXPECT_THAT(Listed(), ElementsAre("/1.0: 2500"));
  EXPECT_TRUE(std::ranges::all_of(keys, [&](const Digest& key) { return pins_->Contains(key); }));
}

TEST_F(PinSetTest, AgreesWithAMapThroughAnyChangesAndRestarts) {
  std::map<std::string, std::set<size_t>> model;
  std::mt19937 random(1);
  for (int step = 0; step < 150; ++step) {
    v1::Pin pin;
    pin.set_name(std::to_string(random() % 3));
    const size_t key = random() % 8;
    if (const size_t what = random() % 10; what < 6) {
      Pin("", pin.name(), {key, (key + 1) % 8});
      model[pin.name()].insert({key, (key + 1) % 8});
    } else if (what < 8) {
      ASSERT_THAT(pins_->RemoveKeys(pin, std::array{KeyOf(key)}), IsOk());
      if (model.contains(pin.name())) model[pin.name()].erase(key);
    } else if (what == 8) {
      ASSERT_EQ(pins_->Remove("", pin.name(), Origin::kFleet).ok(), model.erase(pin.name()) > 0);
    } else {
      Reopen();
    }

    std::vector<std::string> expected;
    size_t holders = 0;
    for (const auto& [name, keys] : model) {
      expected.push_back(absl::StrCat("/", name, ": ", keys.size()));
      holders += keys.count(key);
    }
    ASSERT_EQ(Listed(), expected) << "step " << step;
    ASSERT_EQ(pins_->PinsOn(KeyOf(key)).size(), holders) << "step " << step;
  }
}

}  // namespace
}  // namespace shadercache::testing
