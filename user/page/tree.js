/** A step is folded into the one above it if it has this much of the first step's bytes. */
const FOLDED_SHARE = 0.98;
/** The holders of less than this much of a graph are followed for only one step. */
const SMALLEST_FOLLOWED = 1e-4;
const NO_OWNER = -1;
/** An internal step is an array, or a field of a collection. */
const FRAME_KINDS = /** @type {const} */ (["step", "class", "internal"]);

/** @typedef {{instances: number, bytes: number}} Tally */

/** A node of a flame graph. Until settle() its figures are its own, without its children's. */
class Frame {
  instances = 0;
  bytes = 0;
  /** Where it begins, in bytes from the left. */
  start = 0;
  /** @type {Frame[]} */
  children = [];
  /** The index of the owner that it is a part of. */
  owner = NO_OWNER;
  /** How many of its bytes that owner has. The rest belong to other owners below it. */
  ownedBytes = 0;
  /** @type {string[] | undefined} Of objects that a few fields share: those fields. */
  holders;
  /** @type {{before: Tally, after: Tally} | undefined} Only in a diff. */
  sides;
  /** @type {Frame[]} The steps that are folded into one box with it, from the top. */
  chain = [this];
  matches = false;
  holdsMatch = false;

  /**
   * @param {string} name
   * @param {Frame | null} parent
   * @param {(typeof FRAME_KINDS)[number]} kind
   */
  constructor(name, parent = null, kind = "step") {
    this.name = name;
    this.parent = parent;
    this.kind = kind;
    this.isClass = kind === "class";
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    parent?.children.push(this);
  }

  /** Tells it from its siblings. */
  get key() {
    return `${this.kind} ${this.name}`;
  }

  /** A small owner with large ones below it, such as a loader, must not look like their sum. */
  get isOwned() {
    return this.owner !== NO_OWNER && 2 * this.ownedBytes >= this.bytes;
  }

  /** Whether it is the field that an owner is named after, and not just a part of one. */
  get isOwner() {
    return this.isOwned && this.owner !== this.parent?.owner;
  }

  /** A step through an array's elements. It has the name of a class, but is not its objects. */
  get isArrayStep() {
    return this.kind === "internal" && this.name.endsWith("[]");
  }

  /** @param {Tally} tally */
  add({ instances, bytes }) {
    this.instances += instances;
    this.bytes += bytes;
    return this;
  }

  /** @returns {Tally} */
  own() {
    return {
      instances: this.instances - sum(this.children, child => child.instances),
      bytes: this.bytes - sum(this.children, child => child.bytes),
    };
  }

  /** @returns {Frame[]} From below the root down to this one. */
  path() {
    return this.parent ? [...this.parent.path(), this] : [];
  }

  /** @param {(frame: Frame) => void} visit Gets parents first. */
  walk(visit) {
    visit(this);
    for (const child of this.children) child.walk(visit);
  }

  /** Adds up the figures, drops frames without bytes, and puts the largest first. */
  settle(keepsOrder = false) {
    this.ownedBytes = this.bytes;
    for (const child of this.children) {
      this.add(child.settle(keepsOrder));
      if (child.owner === this.owner) this.ownedBytes += child.ownedBytes;
    }
    if (keepsOrder) return this;
    this.children = this.children.filter(child => child.bytes).sort((a, b) => b.bytes - a.bytes);
    return this;
  }

  /**
   * Adds a frame for what a settled tree lacks of its known total.
   * @param {Tally} whole
   */
  fillTo({ instances, bytes }) {
    const rest = { instances: Math.max(instances - this.instances, 0), bytes: bytes - this.bytes };
    if (rest.bytes > 0) this.add(new Frame("(unknown)", this).add(rest));
    return this;
  }
}

/**
 * The frames of a "tree" line, with the root first, and not settled. See html_tree.h.
 * @type {(line: any[], names: string[]) => Frame[]}
 */
function readFrames([, hasSides, ...numbers], names) {
  const frames = [new Frame("all")];
  for (let i = 0; i < numbers.length; i += hasSides ? 7 : 5) {
    const [parent, name, kind, instances, bytes, ...before] = numbers.slice(i, i + 7);
    const frame = new Frame(names[name], frames[parent], FRAME_KINDS[kind]);
    if (hasSides)
      frame.sides = {
        before: { instances: before[0], bytes: before[1] },
        after: { instances, bytes },
      };
    frames.push(frame.add({ instances, bytes }));
  }
  return frames;
}

/**
 * A copy of a settled tree that has only the bytes of the frames that pass a test.
 * @type {(root: Frame, test: (frame: Frame) => boolean) => Frame}
 */
function narrowed(root, test) {
  /** @type {(frame: Frame, parent: Frame | null) => Frame} */
  const copy = (frame, parent) => {
    const twin = new Frame(frame.name, parent, frame.kind);
    twin.owner = frame.owner;
    twin.holders = frame.holders;
    if (test(frame)) twin.add(frame.own());
    for (const child of frame.children) copy(child, twin);
    return twin;
  };
  return copy(root, null).settle();
}

/**
 * Turns a settled tree of paths upside down: each class, below it the fields that hold its
 * objects, below each of those what holds the objects with that field, and so on.
 * @param {Frame} paths
 * @param {boolean} isOneClass If so, the root stands for it.
 */
function inverted(paths, isOneClass) {
  /** @typedef {{at: Frame, tally: Tally}} Climb */
  /** @type {(frame: Frame) => Frame} */
  const holderOf = ({ parent }) =>
    parent?.kind === "internal" && parent.depth > 1 ? holderOf(parent) : (parent ?? paths);
  /** @type {(parent: Frame, climbs: Climb[]) => void} */
  const group = (parent, climbs) => {
    /** @type {Map<string, Climb[]>} */
    const groups = new Map();
    for (const climb of climbs) {
      if (!climb.at.parent) parent.add(climb.tally);
      else if (!groups.get(climb.at.name)?.push(climb)) groups.set(climb.at.name, [climb]);
    }
    for (const [name, members] of groups) {
      const frame = new Frame(name, parent, members[0].at.kind);
      const bytes = sum(members, member => member.tally.bytes);
      if (frame.depth > 1 && bytes < paths.bytes * SMALLEST_FOLLOWED) {
        for (const member of members) frame.add(member.tally);
        continue;
      }
      for (const member of members) member.at = holderOf(member.at);
      group(frame, members);
    }
  };
  /** @type {Climb[]} */
  const leaves = [];
  paths.walk(frame => {
    const tally = frame.own();
    if (tally.bytes)
      leaves.push({ at: isOneClass && frame.isClass ? holderOf(frame) : frame, tally });
  });
  const root = new Frame(paths.name);
  group(root, leaves);
  return root.settle();
}

/**
 * Gives each frame of a settled tree its place and its chain. A chain ends at an owner.
 * @type {(root: Frame, foldsFrom: number) => void}
 */
function arrange(root, foldsFrom) {
  root.walk(frame => {
    const heir = frame.children[0];
    let start = frame.start;
    for (const child of frame.children) {
      child.start = start;
      child.chain = [child];
      start += child.bytes;
    }
    if (!heir || heir.isClass || frame.depth < foldsFrom || frame.isOwner) return;
    if (heir.bytes < frame.chain[0].bytes * FOLDED_SHARE) return;
    heir.chain = frame.chain;
    heir.chain.push(heir);
  });
}
