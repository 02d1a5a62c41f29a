// Distributions ship no position-independent static Boost.JSON, so its sources are compiled here, once.
#include <boost/json/src.hpp>
