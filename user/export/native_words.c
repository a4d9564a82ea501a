#include "export/native_words.h"

#include "base/text.h"
#include "base/units.h"
#include "export/wrap.h"

static const struct {
	const char *what, *cure;
	const char *unowned_root, *unowned_cure;
} words[NR_NATIVE_KINDS] = {
	[NATIVE_DIRECT] = { "direct buffers", "", "(not reached, not yet freed)", "not yet freed" },
	[NATIVE_BYTE_BUFS] = { "Netty's ByteBufs", "release() gives them back",
			       "(Netty's pooled ByteBufs, never released)",
			       "never released;" BREAK
			       "-Dio.netty.leakDetection.level=paranoid" BREAK "shows where" },
	[NATIVE_POOL] = { "spare room", "", "(spare room in Netty's pool)", "free or cached" },
	[NATIVE_ZLIB] = { "Deflaters or Inflaters",
			  "an estimate of what is allocated; end() frees it",
			  "(Deflaters or Inflaters, not reached, never ended; an estimate)",
			  "never ended" BREAK "(an estimate);" BREAK "call end()," BREAK
			  "or only a collection frees them" },
	[NATIVE_SEGMENTS] = { "memory segments", "closing their Arena frees them",
			      "(memory segments, not reached, not yet freed)", "not yet freed" },
	[NATIVE_STACKS] = { "stacks", "", "(stacks of threads)", "" },
};

const char *native_words_kind(enum native_kind kind)
{
	return words[kind].what;
}

const char *native_words_cure(const struct capture_owner *owner)
{
	vec_for_each(frame, &owner->path)
		if (strstr(*frame, "sun.nio.ch.Util.bufferCache") ||
		    strstr(*frame, "sun.nio.ch.Util$BufferCache"))
			return "-Djdk.nio.maxCachedBufferSize limits them";
	return words[owner->native_kind].cure;
}

char *native_words_holder(const struct unowned_native *unowned)
{
	autofree char *raw =
		unowned->threads ?
			xasprintf(FRAME_THREAD "%s", unowned->threads) :
			xstrdup(unowned->kind == NATIVE_POOL ? "Netty's pool" : "not reached");

	return text_printable(raw);
}

char *native_words_unowned(const struct unowned_native *unowned)
{
	struct figure count = show_count(unowned->count);
	bool is_counted = unowned->kind == NATIVE_ZLIB;

	if (unowned->is_doubtful)
		return xasprintf("%s," BREAK "never released" BREAK "or just passing through;" BREAK
				 "a leak if it grows",
				 words[unowned->kind].what);
	if (unowned->kind == NATIVE_STACKS)
		return xasprintf("the stack%s of %s thread%s", unowned->count == 1 ? "" : "s",
				 count.text, unowned->count == 1 ? "" : "s");
	return xasprintf("%s%s%s," BREAK "%s", is_counted ? count.text : "", is_counted ? " " : "",
			 words[unowned->kind].what, words[unowned->kind].unowned_cure);
}

const char *native_words_root(const struct unowned_native *unowned)
{
	return unowned->is_doubtful ?
		       "(Netty's pooled ByteBufs, never released or just passing through)" :
		       words[unowned->kind].unowned_root;
}
