// What an engine does with the stages of a pipeline: links them, and lists what each then needs.
//
//     engine VERTEX FRAGMENT
#include <nacre.h>

#include <fstream>
#include <iostream>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

// Calls a function whose last argument is for an error, and throws that.
template <typename Function, typename... Arguments>
static void call(Function function, Arguments... arguments) {
    NacreError *error;
    if (function(arguments..., &error) == NACRE_OK) return;
    std::unique_ptr<NacreError, decltype(&nacre_error_destroy)> owner(error, nacre_error_destroy);
    throw std::runtime_error(nacre_error_message(error));
}

static NacreSource source_of(const void *code, size_t size) {
    NacreSource source{};
    source.size = sizeof source;
    source.code = code;
    source.code_size = size;
    return source;
}

static void list(const NacreBlob *spirv) {
    NacreSource source = source_of(nacre_blob_data(spirv), nacre_blob_size(spirv));
    NacreReflection reflection{};
    reflection.size = sizeof reflection;
    call(nacre_reflect, &source, &reflection);
    std::unique_ptr<NacreStorage, decltype(&nacre_storage_destroy)> owner(reflection.storage, nacre_storage_destroy);

    std::cout << (reflection.entry_points[0].stage == NACRE_STAGE_FRAGMENT ? "fragment\n" : "earlier stage\n");
    for (size_t index = 0; index < reflection.variable_count; index++) {
        const NacreVariable &variable = reflection.variables[index];
        const NacreType &type = reflection.types[variable.type_index];
        if (variable.resource != 0) {
            std::cout << "  set " << variable.set << ", binding " << variable.binding << ": " << variable.name << '\n';
            for (uint32_t member = 0; type.kind == NACRE_TYPE_STRUCT && member < type.count; member++)
                std::cout << "    " << type.members[member].name << " at " << type.members[member].offset << '\n';
        } else if (variable.location != NACRE_NONE) {
            std::cout << (variable.space == NACRE_SPACE_INPUT ? "  input " : "  output ") << variable.location << ": "
                      << variable.byte_size << " bytes\n";
        }
    }
}

int main(int count, char **paths) try {
    std::vector<std::string> files;
    for (int index = 1; index < count; index++) {
        std::ifstream file(paths[index], std::ios::binary);
        if (!file) throw std::runtime_error(std::string("cannot read ") + paths[index]);
        files.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
    }
    std::vector<NacreSource> sources;
    for (const std::string &file : files) sources.push_back(source_of(file.data(), file.size()));

    std::vector<NacreBlob *> linked(sources.size());
    call(nacre_link, sources.data(), sources.size(), 0u, linked.data());
    std::vector<std::unique_ptr<NacreBlob, decltype(&nacre_blob_destroy)>> stages;
    for (NacreBlob *blob : linked) stages.emplace_back(blob, nacre_blob_destroy);
    for (const auto &stage : stages) list(stage.get());
} catch (const std::exception &error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
}
