// Neighbouring elements that move in one access of up to 16 bytes, or in several.
#pragma once

#include "elements.cuh"

template <bool kFirst, class First, class Second>
struct Choose {
  using Type = Second;
};
template <class First, class Second>
struct Choose<true, First, Second> {
  using Type = First;
};

// Narrow elements stay together in 32-bit words. Given a register each, they would be taken apart right after
// their load, and so the next load would wait for that one.
template <class Element, int kLanes>
struct alignas(sizeof(Element) * kLanes < 16 ? sizeof(Element) * kLanes : 16) Pack {
  static constexpr int kInWord =
      sizeof(Element) < 4 && sizeof(Element) * kLanes >= 4 ? 4 / sizeof(Element) : 1;
  static constexpr int kWords = kLanes / kInWord;
  using Word = typename Choose<kInWord == 1, Element, unsigned>::Type;

  Word word[kWords];

  // Lane v gets lane_at(v), which is an element, or a float to be rounded.
  template <class LaneAt>
  __device__ static Pack of(LaneAt lane_at) {
    Pack pack;
#pragma unroll
    for (int w = 0; w < kWords; ++w) {
      if constexpr (kInWord == 1) {
        pack.word[w] = lane_at(w);
      } else if constexpr (kIsSame<decltype(lane_at(0)), float>) {
        pack.word[w] = Element::pair(lane_at(2 * w), lane_at(2 * w + 1));
      } else {
        pack.word[w] = 0;
#pragma unroll
        for (int i = 0; i < kInWord; ++i)
          pack.word[w] |= unsigned{lane_at(w * kInWord + i).bits} << 32 / kInWord * i;
      }
    }
    return pack;
  }

  __device__ float operator[](int v) const {
    if constexpr (kInWord == 1)
      return word[v];
    else
      return Element::of_pair(word[v / 2], v % 2);
  }

  __device__ Element element(int v) const {
    if constexpr (kInWord == 1) {
      return word[v];
    } else {
      Element result;
      result.bits = word[v / kInWord] >> v % kInWord * (32 / kInWord);
      return result;
    }
  }

  __device__ static bool aligned(const Element* at) {
    return reinterpret_cast<size_t>(at) % alignof(Pack) == 0;
  }

  // `room` counts the elements from `at` to the end of the row or array. A pack that is misaligned, or cut
  // short by that end, moves element by element; its lanes past the end are read as 0.
  __device__ static Pack load(const Element* at, int64 room) {
    if (room >= kLanes && aligned(at)) return *reinterpret_cast<const Pack*>(at);
    return of([&](int v) { return v < room ? at[v] : Element{}; });
  }

  __device__ void store(Element* at, int64 room) const {
    if (room >= kLanes && aligned(at)) {
      *reinterpret_cast<Pack*>(at) = *this;
      return;
    }
#pragma unroll
    for (int v = 0; v < kLanes; ++v)
      if (v < room) at[v] = element(v);
  }
};
