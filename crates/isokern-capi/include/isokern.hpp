// isokern.h for C++11 and later: handles destroy themselves, and a failure throws isokern::error.
// Each member calls the C function of its name. For the others, pass `get()` and `check` the status.

#ifndef ISOKERN_HPP
#define ISOKERN_HPP

#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "isokern.h"

namespace isokern {

class error : public std::runtime_error {
public:
    error(isokern_status status, const char *message) : runtime_error(message), status_(status) {}
    isokern_status status() const noexcept { return status_; }

private:
    isokern_status status_;
};

inline void check(isokern_status status) {
    if (status != ISOKERN_STATUS_OK) throw error(status, isokern_last_error());
}

// The tag for a type. Specialise it for a struct of yours whose numbers are all alike, or as bytes.
template <class T> struct type_of;
template <isokern_type Tag> using tag = std::integral_constant<isokern_type, Tag>;
template <> struct type_of<bool> : tag<ISOKERN_TYPE_BOOL> {};
template <> struct type_of<int8_t> : tag<ISOKERN_TYPE_I8> {};
template <> struct type_of<uint8_t> : tag<ISOKERN_TYPE_U8> {};
template <> struct type_of<int16_t> : tag<ISOKERN_TYPE_I16> {};
template <> struct type_of<uint16_t> : tag<ISOKERN_TYPE_U16> {};
template <> struct type_of<int32_t> : tag<ISOKERN_TYPE_I32> {};
template <> struct type_of<uint32_t> : tag<ISOKERN_TYPE_U32> {};
template <> struct type_of<int64_t> : tag<ISOKERN_TYPE_I64> {};
template <> struct type_of<uint64_t> : tag<ISOKERN_TYPE_U64> {};
template <> struct type_of<float> : tag<ISOKERN_TYPE_F32> {};
template <> struct type_of<double> : tag<ISOKERN_TYPE_F64> {};
template <class T, size_t N> struct type_of<T[N]> : type_of<T> {};

namespace detail {

template <class Result, class Function, class... Arguments>
Result result_of(Function function, Arguments... arguments) {
    Result result{};
    check(function(arguments..., &result));
    return result;
}

template <class Info, class Function, class Handle> Info info_of(Function describe, Handle handle) {
    Info info{};
    info.size = sizeof info;
    check(describe(handle, &info));
    return info;
}

constexpr size_t size_of(isokern_type type) {
    return type == ISOKERN_TYPE_I64 || type == ISOKERN_TYPE_U64 || type == ISOKERN_TYPE_F64   ? 8
           : type == ISOKERN_TYPE_I32 || type == ISOKERN_TYPE_U32 || type == ISOKERN_TYPE_F32 ? 4
           : type == ISOKERN_TYPE_I16 || type == ISOKERN_TYPE_U16 || type == ISOKERN_TYPE_F16 ? 2
                                                                                              : 1;
}

// It can be moved and not copied. One that was moved from is null, and calls on it throw.
template <class Handle, isokern_status (*Destroy)(Handle *)> class owner {
public:
    owner() = default;
    explicit owner(Handle *handle) noexcept : handle_(handle) {}
    Handle *get() const noexcept { return handle_.get(); }
    Handle *release() noexcept { return handle_.release(); }

private:
    struct destroyer {
        void operator()(Handle *handle) const noexcept { Destroy(handle); }
    };
    std::unique_ptr<Handle, destroyer> handle_;
};

}  // namespace detail

class device {
public:
    explicit device(isokern_device *handle) noexcept : handle_(handle) {}
    static device select(const char *terms = nullptr) {
        return device(detail::result_of<isokern_device *>(isokern_device_select, terms));
    }
    isokern_device *get() const noexcept { return handle_; }
    isokern_device_info describe() const {
        return detail::info_of<isokern_device_info>(isokern_device_describe, handle_);
    }
    bool supports(const char *capability) const {
        return detail::result_of<bool>(isokern_device_supports, handle_, capability);
    }

private:
    isokern_device *handle_;
};

struct event : detail::owner<isokern_event, isokern_event_destroy> {
    using owner::owner;
    void wait() const { check(isokern_event_wait(get())); }
    bool query() const { return detail::result_of<bool>(isokern_event_query, get()); }
};

struct queue : detail::owner<isokern_queue, isokern_queue_destroy> {
    using owner::owner;
    queue() = default;
    explicit queue(device on, isokern_queue_flags flags = 0)
        : owner(detail::result_of<isokern_queue *>(isokern_queue_create, on.get(), flags)) {}
    void wait() const { check(isokern_queue_wait(get())); }
    void wait_for(const event &other) const { check(isokern_queue_wait_for(get(), other.get())); }
    event record() const {
        return event(detail::result_of<isokern_event *>(isokern_event_record, get()));
    }
};

struct buffer : detail::owner<isokern_buffer, isokern_buffer_destroy> {
    using owner::owner;
    buffer() = default;
    buffer(const queue &on, isokern_type type, size_t count, const void *data = nullptr)
        : owner(detail::result_of<isokern_buffer *>(isokern_buffer_create, on.get(), type, count,
                                                    data)) {}
    template <class T>
    buffer(const queue &on, const std::vector<T> &data)
        : buffer(on, type_of<T>::value,
                 data.size() * sizeof(T) / detail::size_of(type_of<T>::value), data.data()) {}
    static buffer image(const queue &on, isokern_type type, size_t channels,
                        std::initializer_list<size_t> shape, const void *data = nullptr) {
        return buffer(detail::result_of<isokern_buffer *>(isokern_image_create, on.get(), type,
                                                          channels, shape.begin(), shape.size(), data));
    }
    buffer slice(size_t first, size_t count) const {
        return buffer(detail::result_of<isokern_buffer *>(isokern_buffer_slice, get(), first, count));
    }
    buffer view(std::initializer_list<size_t> shape) const {
        return buffer(detail::result_of<isokern_buffer *>(isokern_buffer_view, get(), shape.begin(),
                                                          shape.size()));
    }
    isokern_buffer_info describe() const {
        return detail::info_of<isokern_buffer_info>(isokern_buffer_describe, get());
    }
    template <class T> std::vector<T> read(const queue &on) const {
        std::vector<T> data(holding<T>().bytes / sizeof(T));
        check(isokern_buffer_read(on.get(), get(), data.data(), data.size() * sizeof(T)));
        return data;
    }
    template <class T> void write(const queue &on, const std::vector<T> &data) const {
        holding<T>();
        check(isokern_buffer_write(on.get(), get(), data.data(), data.size() * sizeof(T)));
    }
    template <class T> void fill(const queue &on, const T &value) const {
        holding<T>();
        check(isokern_buffer_fill(on.get(), get(), &value, sizeof value));
    }
    void copy(const queue &on, const buffer &to) const {
        check(isokern_buffer_copy(on.get(), get(), to.get()));
    }

private:
    template <class T> isokern_buffer_info holding() const {
        const isokern_buffer_info info = describe();
        if (info.type != type_of<T>::value) {
            throw error(ISOKERN_STATUS_INVALID_ARGUMENT, "the buffer holds another type");
        }
        return info;
    }
};

struct field : detail::owner<isokern_field, isokern_field_destroy> {
    using owner::owner;
    isokern_field_info describe() const {
        return detail::info_of<isokern_field_info>(isokern_field_describe, get());
    }
    size_t count() const { return detail::result_of<size_t>(isokern_field_count, get()); }
    void deactivate_all() const { check(isokern_field_deactivate_all(get())); }
};

struct tree : detail::owner<isokern_tree, isokern_tree_destroy> {
    using owner::owner;
    isokern::field field(const char *name) const {
        return isokern::field(detail::result_of<isokern_field *>(isokern_tree_field, get(), name));
    }
    void clear() const { check(isokern_tree_clear(get())); }
};

// It points to its value, so make it in the launch's own expression: `{{"a", 2.0f}, {"x", x}}`.
struct argument : isokern_argument {
    template <class T>
    argument(const char *name, const T &value)
        : isokern_argument(isokern_argument_value(name, type_of<T>::value, &value, sizeof value)) {}
    argument(const char *name, const buffer &it)
        : isokern_argument(isokern_argument_buffer(name, it.get())) {}
    argument(const char *name, const field &it)
        : isokern_argument(isokern_argument_field(name, it.get())) {}
    argument(const tree &it) : isokern_argument(isokern_argument_tree(it.get())) {}
    argument(const isokern_argument &it) : isokern_argument(it) {}
};

static_assert(sizeof(argument) == sizeof(isokern_argument), "a list of them is passed as C's");

struct kernel : detail::owner<isokern_kernel, isokern_kernel_destroy> {
    using owner::owner;
    void launch(const queue &on, const isokern_grid &grid,
                std::initializer_list<argument> arguments) const {
        check(isokern_kernel_launch(on.get(), get(), &grid, arguments.begin(), arguments.size(),
                                    nullptr));
    }
};

struct graph : detail::owner<isokern_graph, isokern_graph_destroy> {
    using owner::owner;
    void launch(const queue &on, std::initializer_list<argument> arguments) const {
        check(isokern_graph_launch(on.get(), get(), arguments.begin(), arguments.size(), nullptr));
    }
};

struct module : detail::owner<isokern_module, isokern_module_destroy> {
    using owner::owner;
    isokern::kernel kernel(const char *name) const {
        return isokern::kernel(detail::result_of<isokern_kernel *>(isokern_module_kernel, get(), name));
    }
    isokern::graph graph(const char *name) const {
        return isokern::graph(detail::result_of<isokern_graph *>(isokern_module_graph, get(), name));
    }
    isokern::tree tree(const queue &on, const char *layout) const {
        return isokern::tree(
            detail::result_of<isokern_tree *>(isokern_tree_create, on.get(), get(), layout));
    }
};

inline isokern::module load(const std::string &path) {
    return isokern::module(detail::result_of<isokern_module *>(isokern_module_load, path.c_str()));
}

inline isokern::module load(const void *data, size_t bytes) {
    return isokern::module(detail::result_of<isokern_module *>(isokern_module_load_bytes, data, bytes));
}

}  // namespace isokern

#endif  // ISOKERN_HPP
