//! Reads a function's code size and stack use off `objdump`'s listing of a linked Thumb image.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result, bail, ensure};

#[derive(Default)]
struct Function<'a> {
    /// Instructions and literal pools.
    code: u32,
    /// Every push and stack adjustment added up, which bounds any one path.
    frame: u32,
    callees: BTreeSet<&'a str>,
    unmeasurable: Option<&'a str>,
}

/// The bytes of code of `root` and all that it calls, and the stack of the deepest chain of calls.
pub fn measure(listing: &str, root: &str) -> Result<(u32, u32)> {
    let functions: HashMap<_, _> = listing.split("\n\n").filter_map(parse).collect();
    let mut reached = BTreeSet::new();
    let stack = deepest(&functions, root, &mut reached, 0)?;
    Ok((reached.iter().map(|name| functions[name].code).sum(), stack))
}

fn deepest<'a>(
    functions: &HashMap<&str, Function<'a>>,
    name: &'a str,
    reached: &mut BTreeSet<&'a str>,
    depth: usize,
) -> Result<u32> {
    ensure!(depth < functions.len(), "{name} is recursive");
    let function = functions.get(name).with_context(|| format!("{name} is not in the image"))?;
    if let Some(line) = function.unmeasurable {
        bail!("{name} has an indirect call or a stack adjustment that cannot be measured: {line}");
    }
    reached.insert(name);
    let below = function.callees.iter().try_fold(0, |most, callee| {
        deepest(functions, callee, reached, depth + 1).map(|stack| stack.max(most))
    })?;
    Ok(function.frame + below)
}

fn parse(text: &str) -> Option<(&str, Function<'_>)> {
    let (title, body) = text.split_once(">:\n")?;
    let (name, mut function) = (title.rsplit_once('<')?.1, Function::default());
    for line in body.lines() {
        let [_, bytes, mnemonic, operands @ ..] = &line.split('\t').collect::<Vec<_>>()[..] else {
            continue;
        };
        let operands = operands.first().copied().unwrap_or_default();
        function.code += bytes.chars().filter(char::is_ascii_hexdigit).count() as u32 / 2;
        let immediate = || operands.rsplit_once('#')?.1.trim_matches(['-', ']', '!']).parse().ok();
        let pushed = match mnemonic.split('.').next()? {
            "push" | "stmdb" if operands.starts_with(['{', 's']) => {
                Some(4 * operands.split_once('{')?.1.split(',').count() as u32)
            }
            "sub" | "subw" if operands.starts_with("sp,") => immediate(),
            _ if operands.contains("[sp, #-") && operands.ends_with('!') => immediate(),
            "vpush" | "blx" => None,
            _ => Some(0),
        };
        function.frame += pushed.unwrap_or(0);
        function.unmeasurable = function.unmeasurable.or(pushed.is_none().then_some(line));
        let target =
            operands.split_once('<').and_then(|(_, target)| target.split(['+', '>']).next());
        function
            .callees
            .extend(target.filter(|&target| mnemonic.starts_with('b') && target != name));
    }
    Some((name, function))
}

#[test]
fn callees_count_once_for_code_and_by_depth_for_stack() {
    let listing = "0 <a>:\n0:\tb5f0\tpush\t{r4, lr}\n2:\tb082\tsub\tsp, #8\n4:\tf000 f802\tbl\tc <b>\n8:\tf000 f800\tbl\tc <b>\n\n\
                   c <b>:\nc:\tf84d bd04\tstr.w\tfp, [sp, #-4]!\n\n10 <unused>:\n10:\t4770\tbx\tlr";
    assert_eq!(measure(listing, "a").unwrap(), (16, 20));
}
