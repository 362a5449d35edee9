#include "test/support/screen.h"

#include <xcb/xcb.h>

#include <csignal>

namespace shadercache::testing {
namespace {

const xcb_screen_t& ScreenOf(xcb_connection_t* connection) {
  return *xcb_setup_roots_iterator(xcb_get_setup(connection)).data;
}

}  // namespace

Screen::Screen()
    : server_({"Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "512x512x24"}) {
  Await("Xvfb", [&] { return server_.out().ends_with('\n') || !server_.running(); });
  if (!server_.running()) throw std::runtime_error("Xvfb did not start: " + server_.err());
  name_ = ":" + std::to_string(std::stoi(server_.out()));
  connection_ = xcb_connect(name_.c_str(), nullptr);
  if (xcb_connection_has_error(connection_) != 0) throw std::runtime_error("cannot reach Xvfb");
  // A window with no background is never painted, so what was over it stays.
  const xcb_screen_t& screen = ScreenOf(connection_);
  const xcb_window_t cover = xcb_generate_id(connection_);
  xcb_create_window(connection_, XCB_COPY_FROM_PARENT, cover, screen.root, 0, 0,
                    screen.width_in_pixels, screen.height_in_pixels, 0,
                    XCB_WINDOW_CLASS_INPUT_OUTPUT, screen.root_visual, 0, nullptr);
  xcb_map_window(connection_, cover);
  Pixels();
}

Screen::~Screen() {
  xcb_disconnect(connection_);
  // So that it takes its socket away.
  kill(server_.pid(), SIGTERM);
  server_.Wait();
}

std::string Screen::Pixels() const {
  const xcb_screen_t& screen = ScreenOf(connection_);
  const xcb_get_image_cookie_t asked =
      xcb_get_image(connection_, XCB_IMAGE_FORMAT_Z_PIXMAP, screen.root, 0, 0,
                    screen.width_in_pixels, screen.height_in_pixels, 0xffffff);
  const std::unique_ptr<xcb_get_image_reply_t, void (*)(void*)> image(
      xcb_get_image_reply(connection_, asked, nullptr), free);
  if (image == nullptr) throw std::runtime_error("cannot read the screen");
  const uint8_t* const pixels = xcb_get_image_data(image.get());
  return {pixels, pixels + xcb_get_image_data_length(image.get())};
}

}  // namespace shadercache::testing
