#include "runtime/foreground.hpp"

#include <thread>

#include "base/fail.hpp"

namespace autotune::runtime {

int& Foreground::depth() {
  thread_local int depth = 0;
  return depth;
}

void Foreground::call(const std::function<void()>& function) {
  const std::unique_ptr<int, void (*)(int*)> inside(&++depth(), [](int* count) { --*count; });
  interrupted_ = true;
  function();
  interrupted_ = false;
}

void Foreground::ask(const std::function<void()>& function) {
  const auto answered = std::make_shared<Mailbox<bool>>();
  requests_.push([this, &function, answered] {
    call(function);
    answered->push(true);
  });
  if (!answered->pop(stop_.get_token())) fail_cancelled();
}

void Foreground::run(const std::function<void(const std::stop_token&)>& work,
                     const std::function<void()>& pulse) {
  constexpr std::chrono::milliseconds kPeriod(20);
  std::exception_ptr failure;
  bool ended = false;
  std::jthread thread([&](const std::stop_token& stop) {
    // The thread's destructor asks for the stop, and it runs only once no request is being answered.
    const std::stop_callback pass_on(stop, [this] { stop_.request_stop(); });
    try {
      work(stop_.get_token());
    } catch (...) {
      failure = std::current_exception();
    }
    requests_.push([&ended] { ended = true; });
  });
  while (!ended) {
    call(pulse);
    if (const auto request = requests_.pop({}, Clock::now() + kPeriod)) (*request)();
  }
  thread.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace autotune::runtime
