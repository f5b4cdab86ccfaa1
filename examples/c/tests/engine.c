// Optimizing, reflecting and linking.
#include "check.h"

static NacreReflection reflect(const NacreBlob *spirv) {
    NacreSource source = {.size = sizeof source, .code = nacre_blob_data(spirv), .code_size = nacre_blob_size(spirv)};
    NacreReflection reflection = {.size = sizeof reflection};
    OK(nacre_reflect(&source, &reflection, &error));
    return reflection;
}

// Optimizes, and checks how many specialization constants are left, and whether a word is there.
static void optimizes_to(const NacreSource *source, uint32_t flags, size_t constants, uint32_t word, bool has_word) {
    NacreBlob *spirv;
    OK(nacre_optimize(source, flags, &spirv, &error));
    const uint32_t *words = nacre_blob_data(spirv);
    bool found = false;
    for (size_t at = 5; at < nacre_blob_size(spirv) / 4; at++) found |= words[at] == word;
    NacreReflection reflection = reflect(spirv);
    REQUIRE(words[0] == 0x07230203 && found == has_word && reflection.constant_count == constants);
    nacre_storage_destroy(reflection.storage);
    nacre_blob_destroy(spirv);
}

static void specialization(void) {
    enum { NAME = 'd' | 'a' << 8 | 't' << 16 | 'a' << 24 };
    enum { TEXT = 'i' | 'n' << 8 | 't' << 16 | ';' << 24 };
    NacreSource source = source_of(SQUARE);
    optimizes_to(&source, 0, 1, NAME, true);
    optimizes_to(&source, 0, 1, TEXT, true);
    source.flags = NACRE_SOURCE_TAKE_DEFAULTS | NACRE_SOURCE_STRIP;
    optimizes_to(&source, NACRE_OPTIMIZE_SIZE | NACRE_OPTIMIZE_STRICT_FLOATS | NACRE_OPTIMIZE_DROP_UNUSED, 0, NAME, false);
    optimizes_to(&source, 0, 0, TEXT, false);

    NacreSpecializationEntry entries[] = {{99, 0, 8}, {7, 4, 4}};
    source = source_of(SQUARE);
    source.specialization = &(NacreSpecialization){2, entries, 8, (uint32_t[]){5, 1000}};
    optimizes_to(&source, 0, 0, 1000000, true);
    source.entry_point = "main";
    optimizes_to(&source, 0, 0, 1000000, true);

    NacreBlob *spirv;
    entries[1].offset = 5;
    WRONG("7 lies beyond the data", nacre_optimize(&source, 0, &spirv, &error));
    entries[1].size = 3;
    WRONG("1, 2, 4 or 8 bytes", nacre_optimize(&source, 0, &spirv, &error));
    entries[1] = entries[0];
    WRONG("99 is given twice", nacre_optimize(&source, 0, &spirv, &error));
}

static void wrong_calls(void) {
    const NacreSource good = source_of(SQUARE);
    NacreSource source = good;
    NacreBlob *spirv = (NacreBlob *)1;
    WRONG("`source` is null", nacre_optimize(NULL, 0, &spirv, &error));
    REQUIRE(spirv == NULL && nacre_optimize(NULL, 0, &spirv, NULL) == NACRE_ERROR_ARGUMENT);
    WRONG("is null", nacre_optimize(&source, 0, NULL, &error));
    WRONG("unknown bits", nacre_optimize(&source, 1u << 31, &spirv, &error));
    for (source.size = 0; source.size < 2 * sizeof source; source.size++)
        if (source.size != sizeof source) WRONG("`size`", nacre_optimize(&source, 0, &spirv, &error));
    source = good, source.code = NULL;
    WRONG("`code` is null", nacre_optimize(&source, 0, &spirv, &error));
    source = good, source.code_size = SIZE_MAX;
    WRONG("cannot have", nacre_optimize(&source, 0, &spirv, &error));
    source = good, source.stage = 999;
    WRONG("`stage` cannot be 999", nacre_optimize(&source, 0, &spirv, &error));
    source = good, source.stage = NACRE_STAGE_VERTEX;
    WRONG("the module has [compute \"main\"]", nacre_optimize(&source, 0, &spirv, &error));
    source = good, source.code_size -= 25;
    EXPECT(NACRE_ERROR_INVALID, "", nacre_optimize(&source, 0, &spirv, &error));
    WRONG("`size`", nacre_reflect(&good, &(NacreReflection){.size = 8}, &error));
    WRONG("`reflection` is null", nacre_reflect(&good, NULL, &error));

    REQUIRE(nacre_blob_data(NULL) == NULL && nacre_blob_size(NULL) == 0 && *nacre_error_message(NULL) == 0);
    nacre_blob_destroy(NULL), nacre_storage_destroy(NULL), nacre_shader_destroy(NULL), nacre_compiler_destroy(NULL);
    REQUIRE(strlen(nacre_build_id()) == 32 && strchr(nacre_version(), '.'));
}

static void reflection(void) {
    NacreSource source = source_of(SQUARE);
    NacreReflection all = {.size = sizeof all};
    OK(nacre_reflect(&source, &all, &error));
    REQUIRE(all.entry_point_count == 1 && all.variable_count == 1 && all.constant_count == 1 && all.capability_count == 1);
    const NacreEntryPoint *entry = all.entry_points;
    REQUIRE(!strcmp(entry->name, "main") && entry->stage == NACRE_STAGE_COMPUTE && entry->flags == NACRE_DOES_WRITE_MEMORY);
    REQUIRE(entry->workgroup_size[0] == 8 && entry->mode_count == 1 && entry->modes[0].operands[1] == 2);
    const NacreConstant *side = all.constants;
    REQUIRE(!strcmp(side->name, "side") && side->id == 7 && side->default_bits == 3 && side->scalar == NACRE_SCALAR_U32);
    const NacreVariable *data = all.variables;
    REQUIRE(data->resource == NACRE_RESOURCE_STORAGE_BUFFER && data->set == 1 && data->binding == 4 && data->descriptor_count == 1);
    REQUIRE(data->flags == (NACRE_VARIABLE_USED | NACRE_VARIABLE_WRITTEN) && data->location == NACRE_NONE && data->byte_size == 24);
    const NacreType *block = &all.types[data->type_index], *first = &all.types[block->members[0].type_index];
    REQUIRE(block->kind == NACRE_TYPE_STRUCT && block->count == 2 && block->members[1].offset == 20);
    REQUIRE(!strcmp(block->members[1].name, "area"));
    REQUIRE(first->kind == NACRE_TYPE_VECTOR && first->count == 3 && first->scalar == NACRE_SCALAR_U32);
    nacre_storage_destroy(all.storage);
}

static void linking(void) {
    const char *vertex = "nacre 1; var @shade: output f32 [Location 3]; entry vertex @main (@shade); fn @main() { store @shade, 0.5 }";
    char fragment[] = "nacre 1; var @shade: input f32 [Location 3]; var @color: output f32 [Location 0]\n"
                      "entry fragment @main (@shade, @color) [OriginUpperLeft]\n fn @main() { %x = load @shade; store @color, %x }";
    NacreSource sources[] = {source_of(fragment), source_of(vertex)};
    NacreBlob *linked[2];
    OK(nacre_link(sources, 2, 0, linked, &error));
    for (size_t index = 0; index < 2; index++) {
        NacreReflection stage = reflect(linked[index]);
        REQUIRE(stage.entry_points[0].stage == (index ? NACRE_STAGE_VERTEX : NACRE_STAGE_FRAGMENT) && stage.variable_count == 1 - index);
        nacre_storage_destroy(stage.storage);
        nacre_blob_destroy(linked[index]);
    }

    NacreCompiler *compiler = compiler_for("minimal");
    NacreShader *shaders[] = {load(compiler, vertex), load(compiler, fragment)};
    WRONG("twice", nacre_shaders_link((NacreShader *[]){shaders[0], shaders[0]}, 2, 0, &error));
    OK(nacre_shaders_link(shaders, 2, NACRE_LINK_SHARE_UNIFORMS, &error));
    REQUIRE(prints(shaders[1], "0.5") && !prints(shaders[0], "0.5"));
    nacre_shader_destroy(shaders[0]), nacre_shader_destroy(shaders[1]), nacre_compiler_destroy(compiler);

    *strchr(strchr(fragment, '['), '3') = '4';
    EXPECT(NACRE_ERROR_INVALID, "location 4", nacre_link(sources, 2, 0, linked, &error));
    REQUIRE(!linked[0] && !linked[1]);
    sources[1].size = 8;
    WRONG("sources[1]", nacre_link(sources, 2, 0, linked, &error));
}

void test_engine(void) {
    specialization();
    wrong_calls();
    reflection();
    linking();
}
