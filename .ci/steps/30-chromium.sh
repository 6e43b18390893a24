# The console's tests drive a real browser.
need_debian chromium chromium fonts-dejavu-core
