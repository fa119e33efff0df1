// The page's address says what it shows: #review=…, #query=…, #entity=… or #find=…. It can be shared, and Back works.

export const linkTo = (place) => `#${new URLSearchParams(place)}`;

export const goTo = (place) => location.assign(linkTo(place));

export const here = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
