use crate::{compute, run};

const FUNCTIONS: &str = "fn @add(%a: 32, %b: 32) -> 32 { %c = iadd %a, %b; return %c }
    fn @shift(%row: 32, %column: 32, %element: 32, %by: 32) -> 32 { %d = imul %row, %by; %e = iadd %d, %element; return %e }";

/// What `code` makes of the matrix `%m`, whose rows are 1, 2 and 3, 4, in a subgroup of four.
fn result(code: &str) -> Vec<u32> {
    let code = format!(
        "%start = element @data, 0; %m: M = matrix_load %start, 2 [layout=RowMajorKHR]; {code}
        matrix_store %start, %r, 2 [layout=RowMajorKHR]"
    );
    let of = |scalar| format!(": cooperative_matrix<{scalar}, Subgroup, 2, 2, MatrixAccumulatorKHR>");
    let code = code.replace(": M", &of("u32")).replace(": F", &of("f16"));
    run(&compute(4, FUNCTIONS, &code), &[1, 2, 3, 4]).unwrap()
}

#[test]
fn arithmetic_layouts_and_callbacks() {
    let through_halves =
        "%f: F = matrix_convert %m [from=u32, to=f16]; %g: F = matrix_multiply_add %f, %f, %f
        %h: F = matrix_scale %g, 0.5:16; %r: M = matrix_convert %h [from=f16, to=u32]";
    for (code, expected) in [
        ("%r: M = matrix_multiply_add %m, %m, %m", [8, 12, 18, 26]),
        (through_halves, [4, 6, 9, 13]),
        ("%r: M = matrix_load %start, 2 [layout=ColumnMajorKHR]", [1, 3, 2, 4]),
        ("%r: M = matrix_transpose %m", [1, 3, 2, 4]),
        ("%s: M = matrix_splat 10; %r: M = matrix_binary %s, %m [operation=isub]", [9, 8, 7, 6]),
        ("%e: 32 = matrix_extract %m, 0; %y = imul %e, %i; %r: M = matrix_insert %m, %y, 0", [0, 2, 6, 12]),
        ("%r: M = matrix_reduce @add, %m [over=Row]", [3, 3, 7, 7]),
        ("%r: M = matrix_reduce @add, %m [over=Column]", [4, 6, 4, 6]),
        ("%r: M = matrix_map @shift, %m, 10", [1, 2, 13, 14]),
    ] {
        assert_eq!(result(code), expected, "{code}");
    }
}

#[test]
fn a_product_saturates_if_it_is_told_to() {
    let product = |options| {
        result(&format!("%s: M = matrix_splat -5; %r: M = matrix_multiply_add %m, %m, %s {options}"))
    };
    assert_eq!(product(""), [2, 5, 10, 17]);
    assert_eq!(product("[operands=SaturatingAccumulationKHR]"), [u32::MAX; 4]);
}
